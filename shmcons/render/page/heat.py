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
_WRAP = 128  # a region of one row is folded into lines of this many cells, or more if it is very long


class Traces(NamedTuple):
    """The first three lists have an item for each attempt."""

    entries: list[Any]
    seats: list[int]
    entered: list[int]
    endings: list[tuple[int, str, int]]
    """The time, kind and seat of each kill, stop, decision and return."""
    procs: int


@dataclass
class _Grid:
    """A region as `rows` by `columns` registers. A cell is `tall` by `wide` of those."""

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
    grids = _grids(regions)
    cell_of, cells = _cells(regions, grids)
    worst = int(contention.hot_spots.argmax())
    worst_time = _time_of_longest_queue(traces, worst)
    spans = [decode(entries)[0][[0, -1]] for entries in traces.entries if len(entries)]
    frames = max(2, min(_MOST_FRAMES, _MOST_COUNTS // max(cells, 4 * len(traces.seats))))
    instants = np.union1d(np.linspace(np.min(spans), np.max(spans) + 1, frames).astype(np.int64), worst_time)

    counts = np.zeros(len(instants) * cells, "<u4")
    pending = np.full((len(instants), len(traces.seats)), -1, "<i4")
    for attempt, (entries, entered) in enumerate(zip(traces.entries, traces.entered, strict=True)):
        times, addresses, _ = decode(entries)
        np.add.at(
            counts, np.searchsorted(instants, times, "right") * cells + cell_of[addresses], np.uint32(1)
        )
        upcoming = np.append(addresses, -1)[np.searchsorted(times, instants)]
        pending[:, attempt] = np.where(entered < instants, upcoming, -1)
    return {
        "isReal": is_real,
        "regions": [
            {
                "name": printable(region.name),
                "start": region.start,
                "row": region.row,
                "step": region.step,
                "shape": region.shape,
                "isSquare": is_square(region),
                "isUsed": bool(contention.hot_spots[region.start : region.stop].any()),
                **asdict(grid),
            }
            for region, grid in zip(regions, grids, strict=True)
        ],
        "instants": instants.tolist(),
        "procs": traces.procs,
        "seats": traces.seats,
        "marks": [
            [int(np.searchsorted(instants[:-1], time, "right")), kind, seat]
            for time, kind, seat in traces.endings
        ],
        "counts": packed(counts.tobytes()),
        "pending": packed(pending.tobytes()),
        "worst": {
            "address": worst,
            "queue": int(contention.hot_spots[worst]),
            "frame": int(np.searchsorted(instants, worst_time)),
        },
    }


def _grids(regions: Sequence[Region]) -> list[_Grid]:
    grids = []
    for region in regions:
        rows, columns = rows_and_columns(region)
        if rows == 1:
            line = _WRAP * -(-columns // (_WRAP * _WRAP // 4))
            columns = min(columns, line + -line % math.prod(region.shape[1:]))
            rows = -(-region.size // columns)
        grids.append(_Grid(rows, columns, -(-rows // _MOST_COLUMNS), -(-columns // _MOST_COLUMNS)))
    while sum(each.down * each.across for each in grids) > max(_MOST_CELLS, len(grids)):
        max(grids, key=lambda each: each.down * each.across).coarsen()
    return grids


def _cells(regions: Sequence[Region], grids: Sequence[_Grid]) -> tuple[Counts, int]:
    """Each address's cell, and the number of cells. Padding counts with its region's last register."""
    found, first = [], 0
    ends = [*(region.start for region in regions[1:]), regions[-1].stop]
    for region, end, grid in zip(regions, ends, grids, strict=True):
        offsets = np.minimum(region.offset_at(np.arange(region.start, end)), region.size - 1)
        row, column = np.divmod(offsets, grid.columns)
        found.append(first + row // grid.tall * grid.across + column // grid.wide)
        first += grid.down * grid.across
    return np.concatenate(found), first


def _time_of_longest_queue(traces: Traces, address: int) -> int:
    begins, ends = [], []
    for entries, entered in zip(traces.entries, traces.entered, strict=True):
        times, addresses, _ = decode(entries)
        (steps,) = np.nonzero(addresses == address)
        begins.append(np.append(entered, times)[steps])
        ends.append(times[steps])
    begun, ended = np.sort(np.concatenate(begins)), np.sort(np.concatenate(ends))
    return int(ended[np.argmax(np.searchsorted(begun, ended) - np.arange(len(ended)))])
