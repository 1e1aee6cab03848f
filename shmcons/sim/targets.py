"""Sets of registers as text: C[3][17], B[1], W.mid[0-2][*], LEAF[blocking], or the addresses 40-47."""

import re
from collections.abc import Sequence
from itertools import zip_longest

from shmcons.protocols.binary.roles import QUORUM
from shmcons.registers.layout import Region

BLOCKING = "[blocking]"
NAME = r"[^\W\d][\w.]*"
_SPAN = r"\d{1,9}(?:-\d{1,9})?"
_TARGET = rf"{_SPAN}|{NAME}(?:(?i:\[blocking\])|(?:\[(?:{_SPAN}|\*)\])*)"


def check_target(target: str) -> str:
    if not re.fullmatch(_TARGET, target):
        raise ValueError(f"{target!r} is not a set of registers, such as C[3][17], C[3] or C[0-2][*]")
    return target


def addresses(regions: Sequence[Region], target: str) -> list[int]:
    """The target's registers. A ValueError says why this protocol has none."""
    if check_target(target)[0].isdigit():
        return list(_span(target, regions[-1].stop if regions else 0, target))
    name, bracket, rest = target.partition("[")
    region, indices = _region(regions, name), re.findall(r"\[(.*?)\]", bracket + rest)
    if (bracket + rest).lower() == BLOCKING:
        if region.role != QUORUM:
            raise ValueError(f"{region.name} is not a tree of quorums, and so has no blocking set")
        # A third of each node's children, rounded up: without them there is no quorum.
        indices = ["*", *(f"0-{(arity - 1) // 3}" for arity in region.shape[1:-1])]
    if len(indices) > len(region.shape):
        raise ValueError(f"there is no {target}: {region.name} has the shape {list(region.shape)}")
    offsets = [0]
    for length, index in zip_longest(region.shape, indices, fillvalue="*"):
        span = _span(str(index), int(length), target)
        offsets = [offset * int(length) + each for offset in offsets for each in span]
    return [region.address_at(offset) for offset in offsets]


def target_for(region: Region, *indices: int) -> str:
    """The registers of `region` whose first indices are these; by address if its name cannot be written."""
    if re.fullmatch(NAME, region.name):
        return region.name + "".join(f"[{index}]" for index in indices)
    first, size = 0, region.size
    for length, index in zip(region.shape, indices, strict=False):
        size //= length
        first += index * size
    return f"{region.address_at(first)}-{region.address_at(first + size - 1)}"


def _region(regions: Sequence[Region], name: str) -> Region:
    alike = [region for region in regions if region.name.lower() == name.lower()]
    if not alike:
        raise ValueError(f"there is no region {name}, only {', '.join(region.name for region in regions)}")
    return next((region for region in alike if region.name == name), alike[0])


def _span(text: str, length: int, target: str) -> range:
    if text == "*":
        return range(length)
    ends = [int(end) for end in text.split("-")]
    if not ends[0] <= ends[-1] < length:
        raise ValueError(f"there is no {target}: {text} is not within 0-{length - 1}")
    return range(ends[0], ends[-1] + 1)
