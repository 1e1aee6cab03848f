"""Named regions, and the address of each register in them."""

import math
import operator
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, repeat
from typing import Any

from shmcons.arguments import whole
from shmcons.registers.updates import WORDS

LINE_WORDS = 8  # in a cache line of 64 bytes. Address 0 begins one.

# How a region's registers lie in memory: side by side; each on a cache line of its own; or so that no two
# with the same first index share a cache line, which then holds the same cell of eight rounds, say.
PACKED, PADDED, INTERLEAVED = "packed", "padded", "interleaved"


class _WrongShape(IndexError, TypeError):
    """No run could make such an index right, so it is a misuse and no violation."""


@dataclass(frozen=True)
class Region:
    """A run of registers with a name, indexed like a C array of this shape."""

    name: str
    start: int
    shape: tuple[int, ...]
    stage: str
    role: str = ""
    """What kind of thing it holds, for the schedules that aim at such things."""
    spacing: str = PACKED
    initial: int | tuple[int, ...] = 0
    """The word that all its registers start as, or one for each."""

    @cached_property
    def size(self) -> int:
        """How many registers it has."""
        return math.prod(self.shape)

    @cached_property
    def row(self) -> int:
        """Unless it is packed: this many registers have a cache line each, and as many more share those."""
        return math.prod(self.shape[1:]) if self.spacing == INTERLEAVED else self.size

    @cached_property
    def step(self) -> int:
        """From one address of a row to the next: a cache line, or a few words more if that wastes fewer."""
        if self.spacing == PACKED or not self.size:
            return 1
        rows = self.size // self.row
        return max(LINE_WORDS, -(-rows // max(rows // LINE_WORDS, 1)))

    @property
    def stop(self) -> int:
        if self.step == 1:
            return self.start + self.size
        bands = -(-self.size // self.row // self.step)
        return self.start + bands * self.row * self.step

    def address_at(self, offset: Any) -> Any:
        """The address of the register that is number `offset` in order of indices; or of an array of them."""
        if self.spacing == PACKED:
            return self.start + offset
        row, column = divmod(offset, self.row)
        band, word = divmod(row, self.step)
        return self.start + (band * self.row + column) * self.step + word

    def offset_at(self, address: Any) -> Any:
        """The inverse of `address_at`. For a word of padding it gives `size` or more."""
        if self.spacing == PACKED:
            return address - self.start
        steps, word = divmod(address - self.start, self.step)
        band, column = divmod(steps, self.row)
        return (band * self.step + word) * self.row + column

    def as_row(self) -> list[object]:
        """As files hold it."""
        return [self.name, self.start, self.shape, self.stage]

    def __iter__(self) -> Iterator[int]:
        """Every register's address, in order of indices."""
        if self.spacing == PACKED:
            return iter(range(self.start, self.stop))
        return map(self.address_at, range(self.size))

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: int | tuple[int, ...]) -> int:
        """The address of one register, as region[i] or region[i, j]."""
        indices, shape = index if isinstance(index, tuple) else (index,), self.shape or (1,)
        if len(indices) != len(shape):
            raise _WrongShape(f"{self.name} has the shape {shape}, so {list(indices)} is not one register")
        offset = 0
        for each, length in zip(indices, shape, strict=False):
            if not 0 <= operator.index(each) < length:
                raise IndexError(f"an index of {self.name} must be from 0 to {length - 1}, not {each}")
            offset = offset * length + each
        return self.start + offset if self.spacing == PACKED else self.address_at(offset)


class Layout:
    """Hands out addresses, region after region, from 0."""

    def __init__(self) -> None:
        self.regions: list[Region] = []
        self.words = 0

    def add(
        self,
        name: str,
        *shape: int,
        stage: str = "",
        role: str = "",
        padded: bool = False,
        interleaved: bool = False,
        initial: int | Iterable[Any] = 0,
    ) -> Region:
        """A new region; with no shape, of one register. `stage` labels it in a timeline.

        `padded` gives each register a cache line. `interleaved` shares one only among registers that differ
        in their first index. `initial` is the word that all start as, or a list of them.
        """
        if any(region.name == name for region in self.regions):
            raise ValueError(f"two regions are named {name!r}")
        lengths = tuple(whole(f"a length of region {name!r}", length) for length in shape)
        if padded and interleaved:
            raise ValueError(f"region {name!r} can be padded or interleaved, not both")
        spacing = PADDED if padded else INTERLEAVED if interleaved else PACKED
        start = self.words if spacing == PACKED else self.words + -self.words % LINE_WORDS
        words = _checked_initial(name, lengths, initial)
        region = Region(name, start, lengths, stage or name, role, spacing, words)
        if region.size:
            self.regions.append(region)
            self.words = region.stop
        return region


def _checked_initial(name: str, shape: tuple[int, ...], initial: Any) -> int | tuple[int, ...]:
    """One word, or the words of a list that is flat or nested like the region."""

    def word(given: Any) -> int:
        return whole(f"an initial word of region {name!r}", given, 0, WORDS - 1)

    def flattened(given: Any, lengths: tuple[int, ...]) -> list[int]:
        items = list(islice(given, math.prod(lengths) + 1))
        if len(lengths) > 1 and len(items) == lengths[0] and all(map(_is_list, items)):
            return [each for row in items for each in flattened(row, lengths[1:])]
        if len(items) != math.prod(lengths):
            raise ValueError(f"initial must be one word, or a word for each register of {name}{list(shape)}")
        return list(map(word, items))

    return tuple(flattened(initial, shape)) if _is_list(initial) else word(initial)


def _is_list(given: Any) -> bool:
    return isinstance(given, Iterable) and not isinstance(given, str | Set | Mapping)


def initial_words(regions: Iterable[Region]) -> Iterator[tuple[int, int]]:
    """The address and the word of each register that does not start as 0."""
    for region in regions:
        if region.initial:
            words = repeat(region.initial) if isinstance(region.initial, int) else region.initial
            yield from ((address, word) for address, word in zip(region, words, strict=False) if word)


def region_of(regions: Sequence[Region], address: int) -> Region:
    return regions[bisect_right(regions, address, key=lambda region: region.start) - 1]


def register_name(regions: Sequence[Region], address: int) -> str:
    """Such as C[3][17]; or C+70 for a word of padding."""
    region = region_of(regions, address)
    offset, indices = region.offset_at(address), ""
    if offset >= region.size:
        return f"{region.name}+{address - region.start}"
    for length in reversed(region.shape):
        offset, index = divmod(offset, length)
        indices = f"[{index}]{indices}"
    return region.name + indices
