"""Named regions, and the address of each register in them."""

import math
import operator
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from shmcons.arguments import whole


@dataclass(frozen=True)
class Region:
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

    def as_row(self) -> list[object]:
        """As files hold it."""
        return [self.name, self.start, self.shape, self.stage]

    def __iter__(self) -> Iterator[int]:
        """Every address."""
        return iter(range(self.start, self.stop))

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: int | tuple[int, ...]) -> int:
        """The address of one register, as region[i] or region[i, j]."""
        indices, shape = index if isinstance(index, tuple) else (index,), self.shape or (1,)
        if len(indices) != len(shape):
            raise IndexError(f"{self.name} has the shape {shape}, so {list(indices)} is not one register")
        offset = 0
        for each, length in zip(indices, shape, strict=False):
            if not 0 <= operator.index(each) < length:
                raise IndexError(f"an index of {self.name} must be from 0 to {length - 1}, not {each}")
            offset = offset * length + each
        return self.start + offset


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
