"""A heat map of every region, beside a timeline of each process's stage."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING, Any

import numpy as np

from shmcons.algorithms.events import ENTER, KILLED, LEAVE
from shmcons.registers.layout import Region
from shmcons.render.canvas import check_plot, new_figure, save
from shmcons.render.grids import is_square, rows_and_columns
from shmcons.render.text import printable
from shmcons.runs.facts import REAL, RunFacts
from shmcons.runs.view import circumstances, verdict
from shmcons.traces.attempts import KILL, RESTART, STOP
from shmcons.traces.timeline import spans, stages

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure, SubFigure

_COLOURS = ("#4477aa", "#66ccee", "#228833", "#ccbb44", "#ee6677", "#aa3377", "#bbbbbb")
_MARKS = {KILL: ("x", "killed"), STOP: ("s", "stopped"), RESTART: ("D", "restarted")}
_MOST_PIXELS = 256
_TITLE_WIDTH, _TITLE_LINES = 125, 4


def draw(report: RunFacts, path: Path | None) -> "Figure":
    if report.evidence.outcome.traces is None:
        raise ValueError("a plot draws the trace, and this report has none; run it again with trace=True")
    check_plot(path)
    figure = new_figure(13, min(24, max(6.8, 0.62 * len(report.evidence.regions))))
    halves = figure.add_gridspec(1, 2, width_ratios=[1.1, 1])
    heat, timeline = figure.add_subfigure(halves[0]), figure.add_subfigure(halves[1])
    _draw_heat(heat, report)
    _draw_timeline(timeline.subplots(), report)
    # matplotlib's own wrapping reads dollar signs as mathematics, whatever it is told.
    title = printable(f"{verdict(report)} ({circumstances(report)})")
    figure.suptitle(fill(title, _TITLE_WIDTH, max_lines=_TITLE_LINES), parse_math=False)
    return save(figure, path)


def _draw_heat(figure: "SubFigure", report: RunFacts) -> None:
    from matplotlib import colormaps

    bands = _bands(report.evidence.regions)
    if not bands:
        return
    heights = [
        8 if is_square(first.shape) else 1 + math.log2(rows_and_columns(first.shape)[0]) / 2
        for first, *_ in bands
    ]
    colours = colormaps["inferno_r"].with_extremes(under="white")
    mosaic: Any = [[band[0].start, band[-1].start] for band in bands]
    maps: Any = figure.subplot_mosaic(mosaic, height_ratios=heights)
    for region in report.evidence.regions:
        rows, columns = rows_and_columns(region.shape)
        image = maps[region.start].imshow(
            _shrunk((report.accesses or {})[region.name].reshape(rows, columns)),
            colours,
            aspect="equal" if is_square(region.shape) else "auto",
            interpolation="nearest",
            extent=(-0.5, columns - 0.5, rows - 0.5, -0.5),
            vmin=0.5,
            vmax=max(report.hotness or 0, 1),
        )
        hotness = report.regions[region.name]["hotness"]
        _label(maps[region.start], region, f"{printable(region.name)} ({hotness:,})")
    figure.suptitle("Accesses to each register, by region (and its hotness)")
    figure.colorbar(image, ax=list(maps.values()), label="loads and stores; white: none", aspect=40)
    figure.supxlabel("A region's registers lie in the order of their indices, row after row.", fontsize=9)


def _bands(regions: Sequence[Region]) -> list[list[Region]]:
    """A band for each region, except that two square ones stand side by side."""
    bands: list[list[Region]] = []
    for region in regions:
        if bands and len(bands[-1]) == 1 and is_square(bands[-1][0].shape) and is_square(region.shape):
            bands[-1].append(region)
        else:
            bands.append([region])
    return bands


def _label(axes: "Axes", region: Region, label: str) -> None:
    axes.locator_params(integer=True, min_n_ticks=1)
    axes.tick_params(labelsize=7, length=2, pad=1)
    if is_square(region.shape):
        axes.set_title(label, fontsize=10, parse_math=False)
        axes.spines[:].set_position(("outward", 2))  # or the frame hides the first row
    else:
        rows = rows_and_columns(region.shape)[0]
        axes.set_yticks([0, rows - 1] if rows > 1 else [])
        axes.set_ylabel(label, rotation=0, ha="right", va="center", fontsize=9, parse_math=False)


def _shrunk(grid: Any) -> Any:
    """Where registers must share a pixel, it shows the hottest."""
    for axis, length in enumerate(grid.shape):
        grid = np.maximum.reduceat(grid, np.arange(0, length, -(-length // _MOST_PIXELS)), axis=axis)
    return grid


def _critical_sections(report: RunFacts) -> Iterator[tuple[int, int, int]]:
    """Seat, start and stop. One that is never left lasts as long as the run."""
    entered: dict[int, int] = {}
    for time, seat, kind, _ in report.evidence.outcome.events:
        if kind == ENTER:
            entered[seat] = time
        elif kind in (LEAVE, KILLED) and seat in entered:
            yield seat, entered.pop(seat), time
    end = max(each.left for each in report.evidence.outcome.attempts)
    yield from ((seat, time, end) for seat, time in entered.items())


def _draw_timeline(axes: "Axes", report: RunFacts) -> None:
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
    if sections := list(_critical_sections(report)):
        across = [time / unit for _, start, stop in sections for time in (start, stop, math.nan)]
        down = [seat for seat, _, _ in sections for _ in range(3)]
        # The markers show a section that is too short for a line.
        (shown["critical section"],) = axes.plot(across, down, "k.-", linewidth=min(4, 150 / report.procs))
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
