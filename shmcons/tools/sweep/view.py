"""A sweep's medians, as a table and as plots against n."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from shmcons.protocols.binary.registry import BUILT_IN
from shmcons.render.canvas import check_plot, new_figure, save
from shmcons.render.terminal import say, table
from shmcons.render.text import printable
from shmcons.tools.sweep.medians import medians
from shmcons.tools.sweep.table import Row
from shmcons.traces.bounds import bound

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_PLOTTED_ON_MACHINES = ("time", "latency", "hot_spot")
_BOUNDS = {"work": "n log² n", "hot_spot": "log n", "contention_cost": "n log³ n"}
_MOST_TICKS = 10


def show(rows: Sequence[Row]) -> None:
    summary = medians(rows)
    names = [name for name in summary[0] if any(row[name] is not None for row in summary)]
    if "time" in names:  # or the table is too wide for a terminal
        names = [name for name in names if name not in ("hotness", "contention_cost")]
    table([name.replace("_", " ") for name in names], [list(map(row.get, names)) for row in summary])
    warned = Counter((row["protocol"], row["schedule"], row["warning"]) for row in rows if row["warning"])
    for (protocol, schedule, warning), runs in warned.items():
        say(f"Warning, in {runs:,} of the runs of {protocol} under {schedule}: {warning}", "yellow")


def draw(rows: Sequence[Row], path: Path | None) -> "Figure":
    check_plot(path)
    figure, summary = new_figure(14, 5), medians(rows)
    sizes = sorted({row["procs"] for row in summary})
    names = _PLOTTED_ON_MACHINES if any(row["time"] for row in summary) else _BOUNDS
    for axes, name in zip(figure.subplots(1, 3), names, strict=True):
        plot_curves(axes, summary, name, float, rows)
        if name in _BOUNDS:
            _plot_bound(axes, summary, name, _BOUNDS[name])
        axes.set_xscale("log", base=2)
        ticks = sizes[:: -(-len(sizes) // _MOST_TICKS)]
        axes.set_xticks(ticks, list(map(str, ticks)))
        axes.set_xticks([], minor=True)
        axes.set_xlabel("n, the number of processes")
    curves = [curve for curve in axes.lines if curve.get_linestyle() == "-"]
    legend = figure.legend(
        curves, [str(curve.get_label()) for curve in curves], loc="outside lower center", ncols=4
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    figure.suptitle("Medians over the seeds, in a band from the least to the most")
    return save(figure, path)


def _plot_bound(axes: "Axes", summary: Sequence[Row], name: str, formula: str) -> None:
    """The bound has no constant, so it is drawn through the first point of a protocol that it is about."""
    ours = [row for row in summary if row["protocol"] in BUILT_IN and row[name]]
    if sizes := sorted({row["procs"] for row in ours}):
        scale = ours[0][name] / bound(name, ours[0]["procs"])
        guide = axes.plot(sizes, [scale * bound(name, procs) for procs in sizes], "--", color="grey")
        axes.legend(guide, [f"growth of the paper's bound, {formula}"], loc="upper left")


def plot_curves(
    axes: "Axes", summary: Sequence[Row], name: str, across: Callable[[int], float], runs: Sequence[Row] = ()
) -> None:
    """A colour for each protocol, and a marker for each schedule. With `runs`, a band shows their spread."""
    values: dict[tuple[str, str, int], list[int]] = {}
    for run in runs:
        if run[name] is not None:
            values.setdefault((run["protocol"], run["schedule"], run["procs"]), []).append(run[name])
    protocols, schedules = (sorted({row[key] for row in summary}) for key in ("protocol", "schedule"))
    for protocol, schedule in dict.fromkeys((row["protocol"], row["schedule"]) for row in summary):
        curve = [row for row in summary if (row["protocol"], row["schedule"]) == (protocol, schedule)]
        axes.plot(
            [across(row["procs"]) for row in curve],
            [row[name] or math.nan for row in curve],  # a log scale has no place for 0
            color=f"C{protocols.index(protocol)}",
            marker="os^vDPX*<>"[schedules.index(schedule) % 10],
            label=printable(f"{protocol}, {schedule}"),
        )
        if runs:
            spreads = [values.get((protocol, schedule, row["procs"]), [0]) for row in curve]
            axes.fill_between(
                [across(row["procs"]) for row in curve],
                [min(each) for each in spreads],
                [max(each) or math.nan for each in spreads],
                color=f"C{protocols.index(protocol)}",
                alpha=0.2,
            )
    if any(row[name] for row in summary):
        axes.set_yscale("log")
    axes.set_ylabel(name.replace("_", " "))
    axes.grid(alpha=0.3)
