"""Replay files: every step and random draw of a run, as JSON lines (docs/formats.md).

A file carries its own regions, source lines and meanings, so reading it needs nothing from its algorithm.
"""

import io
import json
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from shmcons.algorithms.places import Place
from shmcons.files import read_text, replacing
from shmcons.registers.layout import PACKED, Region

FORMAT = "shmcons-replay"
VERSION = 2

_SOURCE = "source"


class Moment(NamedTuple):
    """One thing that a process did."""

    seat: int
    kind: str
    operand: int
    """An address, or the bound of a draw."""
    value: Any
    place: Place | None = None
    meaning: str | None = None
    """The word, as its algorithm describes it."""


@contextmanager
def writing(
    path: Path, about: dict[str, Any], regions: Sequence[Region]
) -> Iterator[Callable[[Moment], None]]:
    """An earlier file at `path` is replaced only by a whole one."""
    checksum = events = 0
    sources: dict[Place, int] = {}
    with replacing(path) as file:

        def write(line: str) -> None:
            nonlocal checksum, events
            checksum, events = zlib.crc32(data := line.encode(), checksum), events + 1
            file.write(data + b"\n")

        def add(moment: Moment) -> None:
            seat, kind, operand, value, place, meaning = moment
            if place and place not in sources:
                write(json.dumps([0, _SOURCE, sources.setdefault(place, len(sources)), place]))
            if place or meaning or type(value) is not int:
                write(json.dumps([seat, kind, operand, value, place and sources[place], meaning]))
            else:
                write(f'[{seat},"{kind}",{operand},{value}]')

        header = {
            "format": FORMAT,
            "version": VERSION,
            **about,
            "regions": [each.as_row() for each in regions],
        }
        if spacings := {each.name: each.spacing for each in regions if each.spacing != PACKED}:
            header["spacing"] = spacings
        write(json.dumps(header))
        yield add
        write(json.dumps({"events": events - 1, "crc32": checksum}))


class Replay:
    """A replay file that has been checked from end to end."""

    def __init__(self, path: Path) -> None:
        self._text = read_text(path, errors="replace")
        lines = self._lines()
        last = next(lines, "")
        self.about = _object(last)
        if self.about.pop("format", None) != FORMAT:
            raise ValueError(f"{path} is not a shmcons replay file, or its first line is damaged")
        self.version = self.about.pop("version", None)
        if self.version not in range(1, VERSION + 1):
            raise ValueError(
                f"{path} has format version {self.version!r}, and this release reads 1 to {VERSION}"
            )
        checksum, count = 0, -1
        for line in lines:
            checksum, last = zlib.crc32(last.encode(), checksum), line
            count += 1
        trailer = _object(last)
        if "crc32" not in trailer:
            raise ValueError(f"{path} is damaged: it is cut short, or its last line is not the checksum")
        if trailer != {"events": count, "crc32": checksum}:
            raise ValueError(f"{path} is damaged: its steps do not match its checksum")
        spacings = self.about.pop("spacing", {})
        self.regions = [
            Region(name, start, tuple(shape), stage, spacing=spacings.get(name, PACKED))
            for name, start, shape, stage in self.about.pop("regions")
        ]
        if self.version == 1:
            self.about["procs"] = len(self.about["inputs"])

    def moments(self) -> Iterator[Moment]:
        sources: dict[int, Place] = {}
        buffers = self.version == 1 and self.about["memory"] == "tso"
        for line in self._lines():
            if line.startswith("["):
                event: list[Any] = [*json.loads(line), None, None]
                seat, kind, operand, value, source, meaning = event[:6]
                if kind == _SOURCE:
                    sources[operand] = Place(*value)
                elif self.version == 1:  # its words may be signed, and it has no kind for a store that waits
                    yield Moment(
                        seat, "buffer" if buffers and kind == "store" else kind, operand, value % 2**64
                    )
                else:
                    yield Moment(seat, kind, operand, value, sources.get(source), meaning)

    def _lines(self) -> Iterator[str]:
        return filter(None, map(str.strip, io.StringIO(self._text)))


def _object(line: str) -> dict[str, Any]:
    try:
        parsed = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return parsed if isinstance(parsed, dict) else {}
