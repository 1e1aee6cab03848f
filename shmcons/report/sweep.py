"""A sweep's medians, as a table and as plots against Theorem 1's bounds."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from shmcons.lab.sweep_report import medians as medians
from shmcons.lab.sweep_table import Row
from shmcons.measures.bounds import bound
from shmcons.report.canvas import check_plot, new_figure, save
from shmcons.report.terminal import table
from shmcons.report.text import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_PLOTTED = {"work": "n log² n", "hot_spot": "log n", "contention_cost": "n log³ n"}


def show(rows: Sequence[Row]) -> None:
    summary = medians(rows)
    table([name.replace("_", " ") for name in summary[0]], [list(row.values()) for row in summary])


def draw(rows: Sequence[Row], path: Path | None) -> "Figure":
    check_plot(path)
    figure, summary = new_figure(14, 5), medians(rows)
    for axes, (name, label) in zip(figure.subplots(1, 3), _PLOTTED.items(), strict=True):
        plot_lines(axes, summary, name, partial(bound, name))
        axes.set(xlabel=label, xscale="linear" if name == "hot_spot" else "log")
        axes.tick_params(axis="x", which="minor", labelbottom=False)
    legend = figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    for text in legend.get_texts():
        text.set_parse_math(False)
    figure.suptitle("Medians against the paper's bounds (logarithms to base 2)")
    return save(figure, path)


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
