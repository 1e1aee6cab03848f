"""A sweep's medians, as a table and as plots against Theorem 1's bounds."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median_low
from typing import TYPE_CHECKING

from shmcons.lab.sweep_table import Row
from shmcons.measures.bounds import bound
from shmcons.report.canvas import new_figure
from shmcons.report.terminal import table
from shmcons.report.text import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MEASURES = ("work", "hotness", "hot_spot", "contention_cost")
_PLOTTED = {"work": "n log² n", "hot_spot": "log n", "contention_cost": "n log³ n"}


def medians(rows: Sequence[Row]) -> list[Row]:
    """One row for each protocol, schedule and size."""
    groups: dict[tuple[str, str, int], list[Row]] = {}
    for row in rows:
        groups.setdefault((row["protocol"], row["schedule"], row["procs"]), []).append(row)
    return [
        {
            **dict(zip(("protocol", "schedule", "procs"), key, strict=True)),
            "runs": len(group),
            "fallback_runs": sum(row["fallbacks"] > 0 for row in group),
            **{
                name: median_low([row[name] for row in group if row[name] is not None] or [None])
                for name in _MEASURES
            },
        }
        for key, group in sorted(groups.items())
    ]


def show(rows: Sequence[Row]) -> None:
    summary = medians(rows)
    table([name.replace("_", " ") for name in summary[0]], [list(row.values()) for row in summary])


def draw(rows: Sequence[Row], path: Path) -> None:
    figure, summary = new_figure(14, 5), medians(rows)
    for axes, (name, label) in zip(figure.subplots(1, 3), _PLOTTED.items(), strict=True):
        plot_lines(axes, summary, name, partial(bound, name))
        axes.set(xlabel=label, xscale="linear" if name == "hot_spot" else "log")
        axes.tick_params(axis="x", which="minor", labelbottom=False)
    legend = figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    for text in legend.get_texts():
        text.set_parse_math(False)
    figure.suptitle("Medians against the paper's bounds (logarithms to base 2)")
    figure.savefig(path)


def plot_lines(axes: "Axes", summary: Sequence[Row], name: str, across: Callable[[int], float]) -> None:
    """A colour for each protocol, and a marker for each schedule."""
    protocols, schedules = (sorted({row[key] for row in summary}) for key in ("protocol", "schedule"))
    for protocol, schedule in dict.fromkeys((row["protocol"], row["schedule"]) for row in summary):
        line = [row for row in summary if (row["protocol"], row["schedule"]) == (protocol, schedule)]
        axes.plot(
            [across(row["procs"]) for row in line],
            [row[name] or math.nan for row in line],  # a log scale has no place for 0
            color=f"C{protocols.index(protocol)}",
            marker="os^vDPX*<>"[schedules.index(schedule) % 10],
            label=printable(f"{protocol}, {schedule}"),
        )
    if any(row[name] for row in summary):
        axes.set_yscale("log")
    axes.set_ylabel(name.replace("_", " "))
    axes.grid(alpha=0.3)
