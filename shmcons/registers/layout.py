"""Named regions, and the address of each register in them."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from shmcons.arguments import whole


class Region(NamedTuple):
    """A run of registers with a name, indexed like a C array of this shape."""

    name: str
    start: int
    shape: tuple[int, ...]
    stage: str
    role: str = ""
    """What kind of thing it holds, for the schedules that aim at such things."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def stop(self) -> int:
        return self.start + self.size


class Layout:
    """Hands out addresses, region after region, from 0."""

    def __init__(self) -> None:
        self.regions: list[Region] = []
        self.words = 0

    def add(self, name: str, *shape: int, stage: str = "", role: str = "") -> Region:
        """A new region; with no shape, of one register. `stage` labels it in a timeline."""
        if any(region.name == name for region in self.regions):
            raise ValueError(f"two regions are named {name!r}")
        lengths = tuple(whole(f"a length of region {name!r}", length) for length in shape)
        region = Region(name, self.words, lengths, stage or name, role)
        if region.size:
            self.regions.append(region)
            self.words = region.stop
        return region


def region_of(regions: Sequence[Region], address: int) -> Region:
    return regions[bisect_right(regions, address, key=lambda region: region.start) - 1]


def register_name(regions: Sequence[Region], address: int) -> str:
    """Such as C[3][17]."""
    region = region_of(regions, address)
    offset, indices = address - region.start, ""
    for length in reversed(region.shape):
        offset, index = divmod(offset, length)
        indices = f"[{index}]{indices}"
    return region.name + indices
