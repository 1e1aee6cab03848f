"""The data of the view that plays a run as a heat map (heat.js).

A frame is an instant. It holds the accesses since the frame before, and what each process has pending, in
the sense of traces/contention.py. One frame is the very instant of the worst hot spot.
"""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from shmcons.registers.layout import Region
from shmcons.render.grids import is_square, rows_and_columns
from shmcons.render.page.document import packed
from shmcons.render.text import printable
from shmcons.traces.contention import Contention, Counts, decode

# These bound the page's size, however long the run was.
_MOST_FRAMES = 240
_MOST_CELLS = 24_000
_MOST_COUNTS = 2_000_000
_MOST_COLUMNS = 512
_WRAP = 128  # a region of one row is folded into rows of this many cells, or more if it is very long
_SHOWN_WHOLE = 16  # registers; a larger region gives its room to the part that was accessed


class Traces(NamedTuple):
    """The first three lists have an item for each attempt."""

    entries: list[Any]
    seats: list[int]
    arrived: list[int]
    marks: list[tuple[int, str, int]]
    """The time, kind and seat of each kill, restart, stop, resume, decision and return."""
    procs: int
    ticks: Sequence[int] = ()
    """On a machine: the tick at which each access ended, in order."""


class _Part(NamedTuple):
    """A run of a region's registers."""

    skipped: int
    shape: tuple[int, ...]
    name: str = ""
    """Its indices, unless it is the whole region or none of it."""


@dataclass
class _Grid:
    """`count` registers of a region, from its `skipped`-th on, as `rows` by `columns`.

    A cell is `tall` by `wide` of those.
    """

    skipped: int
    count: int
    rows: int
    columns: int
    tall: int = 1
    wide: int = 1

    @property
    def across(self) -> int:
        return -(-self.columns // self.wide)

    @property
    def down(self) -> int:
        return -(-self.rows // self.tall)

    def coarsen(self) -> None:
        if self.down > self.across:
            self.tall *= 2
        else:
            self.wide *= 2


def heat_view(
    regions: Sequence[Region], traces: Traces, contention: Contention, is_real: bool
) -> dict[str, Any] | None:
    if not contention.hot_spots.any():
        return None
    accesses = contention.loads + contention.stores
    touched = [np.flatnonzero(accesses[each.start : each.stop]) + each.start for each in regions]
    parts = [
        _accessed_part(each, each.offset_at(addresses))
        for each, addresses in zip(regions, touched, strict=True)
    ]
    grids = _grids(parts)
    cell_of, cells = _cells(regions, grids)
    worst = int(contention.hot_spots.argmax())
    worst_time = _time_of_longest_queue(traces, worst)
    spans = [decode(entries)[0][[0, -1]] for entries in traces.entries if len(entries)]
    frames = max(2, min(_MOST_FRAMES, _MOST_COUNTS // max(cells, 4 * len(traces.seats))))
    instants = np.union1d(
        _evenly_spaced(int(np.min(spans)), int(np.max(spans)) + 1, frames, traces.ticks), worst_time
    )

    counts = np.zeros(len(instants) * cells, "<u4")
    pending = np.full((len(instants), len(traces.seats)), -1, "<i4")
    for attempt, (entries, arrived) in enumerate(zip(traces.entries, traces.arrived, strict=True)):
        times, addresses, _ = decode(entries)
        np.add.at(
            counts, np.searchsorted(instants, times, "right") * cells + cell_of[addresses], np.uint32(1)
        )
        upcoming = np.append(addresses, -1)[np.searchsorted(times, instants)]
        pending[:, attempt] = np.where(arrived < instants, upcoming, -1)
    return {
        "unit": "ms" if is_real else "ticks" if len(traces.ticks) else "accesses",
        "times": _readings(instants, traces.ticks, is_real),
        "regions": [
            {
                "name": printable(region.name),
                "start": region.start,
                "row": region.row,
                "step": region.step,
                "shape": region.shape,
                "isSquare": is_square(part.shape),
                "part": part.name,
                **asdict(grid),
            }
            for region, part, grid in zip(regions, parts, grids, strict=True)
        ],
        "procs": traces.procs,
        "seats": traces.seats,
        "marks": [
            [int(np.searchsorted(instants[:-1], time, "right")), kind, seat]
            for time, kind, seat in traces.marks
        ],
        "counts": packed(counts.tobytes()),
        "pending": packed(pending.tobytes()),
        "hottest": packed(_hottest(accesses, cell_of, cells).tobytes()),
        "worst": {
            "address": worst,
            "queue": int(contention.hot_spots[worst]),
            "frame": int(np.searchsorted(instants, worst_time)),
        },
    }


def _accessed_part(region: Region, offsets: Counts) -> _Part:
    """Such as the first of 20 rounds."""
    if not len(offsets):
        return _Part(0, (0,))
    part = _Part(0, region.shape)
    while math.prod(part.shape) > _SHOWN_WHOLE:
        length, *rest = part.shape
        stride = math.prod(rest)
        low, high = (int(offset - part.skipped) // stride for offset in (offsets.min(), offsets.max()))
        skipped, name = part.skipped + low * stride, f"{part.name}[{low}]"
        if low == high:
            part = _Part(skipped, tuple(rest), name)
        elif 2 * (high - low + 1) <= length and not is_square(part.shape):
            return _Part(skipped, (high - low + 1, *rest), f"{name} to {part.name}[{high}]")
        else:
            break
    return part


def _grids(parts: Sequence[_Part]) -> list[_Grid]:
    grids = []
    for skipped, shape, _ in parts:
        count = math.prod(shape)
        rows, columns = rows_and_columns(shape) if count else (1, 1)
        if rows == 1 and count:
            folded = _WRAP * -(-columns // (_WRAP * _WRAP // 4))
            columns = min(columns, folded + -folded % math.prod(shape[1:]))
            rows = -(-count // columns)
        grids.append(
            _Grid(skipped, count, rows, columns, -(-rows // _MOST_COLUMNS), -(-columns // _MOST_COLUMNS))
        )
    while sum(each.down * each.across for each in grids) > max(_MOST_CELLS, len(grids)):
        max(grids, key=lambda each: each.down * each.across).coarsen()
    return grids


def _cells(regions: Sequence[Region], grids: Sequence[_Grid]) -> tuple[Counts, int]:
    """Each address's cell, and the number of cells. An address that is not shown has no access to count."""
    found, first = [], 0
    ends = [*(region.start for region in regions[1:]), regions[-1].stop]
    for region, end, grid in zip(regions, ends, grids, strict=True):
        offsets = np.clip(
            region.offset_at(np.arange(region.start, end)) - grid.skipped, 0, max(grid.count - 1, 0)
        )
        row, column = np.divmod(offsets, grid.columns)
        found.append(first + row // grid.tall * grid.across + column // grid.wide)
        first += grid.down * grid.across
    return np.concatenate(found), first


def _hottest(accesses: Counts, cell_of: Counts, cells: int) -> Any:
    """By cell: the address that has the most accesses, or -1."""
    (touched,) = np.nonzero(accesses)
    in_order = touched[np.argsort(-accesses[touched], kind="stable")]
    used, firsts = np.unique(cell_of[in_order], return_index=True)
    hottest = np.full(cells, -1, "<i4")
    hottest[used] = in_order[firsts]
    return hottest


def _evenly_spaced(first: int, last: int, count: int, ticks: Sequence[int]) -> Counts:
    """Instants. On a machine they are even in ticks, and the k-th access has the time k."""
    if not len(ticks):
        return np.linspace(first, last, count).astype(np.int64)
    return np.append(first, np.searchsorted(ticks, np.linspace(0, ticks[-1], count)[1:], "right") + 1)


def _readings(instants: Counts, ticks: Sequence[int], is_real: bool) -> list[str]:
    if is_real:
        return [f"{instant / 1e6:.3f}" for instant in instants]
    return [f"{ticks[done - 1] if done and len(ticks) else done:,}" for done in instants - 1]


def _time_of_longest_queue(traces: Traces, address: int) -> int:
    begins, ends = [], []
    for entries, arrived in zip(traces.entries, traces.arrived, strict=True):
        times, addresses, _ = decode(entries)
        (steps,) = np.nonzero(addresses == address)
        begins.append(np.append(arrived, times)[steps])
        ends.append(times[steps])
    begun, ended = np.sort(np.concatenate(begins)), np.sort(np.concatenate(ends))
    return int(ended[np.argmax(np.searchsorted(begun, ended) - np.arange(len(ended)))])
