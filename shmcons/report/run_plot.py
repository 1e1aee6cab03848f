"""A heat map of every region, beside a timeline of each process's stage."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from shmcons.lab.report import REAL, Report
from shmcons.measures.attempts import KILL, RESTART, STOP
from shmcons.measures.timeline import spans, stages
from shmcons.report.canvas import check_plot, new_figure, save
from shmcons.report.run import circumstances, verdict
from shmcons.report.text import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure, SubFigure

_COLOURS = ("#4477aa", "#66ccee", "#228833", "#ccbb44", "#ee6677", "#aa3377", "#bbbbbb")
_MARKS = {KILL: ("x", "killed"), STOP: ("s", "stopped"), RESTART: ("D", "restarted")}
_MOST_ROWS, _MOST_COLUMNS = 48, 512


def draw(report: Report, path: Path | None) -> "Figure":
    if report.evidence.outcome.traces is None:
        raise ValueError("a plot draws the trace, and this report has none; run it again with trace=True")
    check_plot(path)
    figure = new_figure(13, 6.8)
    halves = figure.add_gridspec(1, 2, width_ratios=[1.1, 1])
    heat, timeline = figure.add_subfigure(halves[0]), figure.add_subfigure(halves[1])
    _draw_heat(heat, report)
    _draw_timeline(timeline.subplots(), report)
    figure.suptitle(printable(f"{verdict(report)} ({circumstances(report)})"), parse_math=False, wrap=True)
    return save(figure, path)


def _draw_heat(figure: "SubFigure", report: Report) -> None:
    from matplotlib import colormaps

    grids = {name: _grid(counts) for name, counts in (report.accesses or {}).items()}
    if not grids:
        return
    heights = [1 + math.sqrt(len(grid)) for grid in grids.values()]
    strips = figure.subplots(len(grids), squeeze=False, height_ratios=heights)[:, 0]
    colours = colormaps["inferno_r"].with_extremes(under="white")
    for axes, (name, grid) in zip(strips, grids.items(), strict=True):
        image = axes.imshow(
            grid, colours, aspect="auto", interpolation="nearest", vmin=0.5, vmax=max(report.hotness or 0, 1)
        )
        axes.set(xticks=[], yticks=[])
        label = f"{printable(name)} ({report.regions[name]['hotness']:,})"
        axes.set_ylabel(label, rotation=0, ha="right", va="center", fontsize=9, parse_math=False)
    strips[0].set_title("Accesses to each register, by region (and its hotness)")
    figure.colorbar(image, ax=list(strips), label="loads and stores; white: none", aspect=40)


def _grid(counts: Any) -> Any:
    """A row for each phase or level. Where registers must share a pixel, it shows the hottest."""
    rows = len(counts) if counts.ndim > 1 and len(counts) <= _MOST_ROWS else 1
    grid = counts.reshape(rows, -1)
    return np.maximum.reduceat(grid, np.arange(0, grid.shape[1], -(-grid.shape[1] // _MOST_COLUMNS)), axis=1)


def _draw_timeline(axes: "Axes", report: Report) -> None:
    from matplotlib.collections import PolyCollection

    regions, attempts = report.evidence.regions, report.evidence.outcome.attempts
    unit, label = (1e6, "milliseconds") if report.schedule == REAL else (1, "steps of all processes")
    bars: dict[str, list[Any]] = {stage: [] for stage in stages(regions)}
    for attempt, trace in zip(attempts, report.evidence.outcome.traces or (), strict=True):
        low, high = attempt.seat - 0.45, attempt.seat + 0.45
        for stage, start, stop in spans(attempt, trace, regions):
            left, right = start / unit, stop / unit
            bars[stage].append([(left, low), (left, high), (right, high), (right, low)])
    shown: dict[str, Any] = {}
    for index, (stage, boxes) in enumerate(bars.items()):
        if boxes:
            colour = _COLOURS[index % len(_COLOURS)]
            shown[stage] = axes.add_collection(PolyCollection(boxes, facecolors=colour, linewidths=0))
    size = min(30, max(3, 1500 / report.procs))
    for fault, (marker, name) in _MARKS.items():
        if struck := [(each.struck / unit, each.seat) for each in attempts if each.fault == fault]:
            times, seats = zip(*struck, strict=True)
            shown[name] = axes.scatter(times, seats, size, "black", marker=marker, zorder=3, clip_on=False)
    end = max(1, *(max(each.left, each.struck) for each in attempts)) / unit
    axes.set(xlim=(0, 1.01 * end), ylim=(report.procs - 0.5, -0.5), xlabel=label, ylabel="seat")
    axes.locator_params(axis="y", integer=True, min_n_ticks=1)
    axes.set_title("The stage of each process")
    if shown:
        labels = list(map(printable, shown))
        legend = axes.legend(shown.values(), labels, loc="upper center", bbox_to_anchor=(0.5, -0.09), ncols=5)
        for text in legend.get_texts():
            text.set(parse_math=False, fontsize=9)
