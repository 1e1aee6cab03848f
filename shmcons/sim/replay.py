"""Replay files: every step and random draw of a simulation, as JSON lines (docs/replay-format.md).

A file carries its own regions, so reading it needs nothing from the protocol that made it.
"""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from shmcons.files import replacing
from shmcons.registers.layout import Region
from shmcons.sim.engine import Journal

FORMAT = "shmcons-replay"
VERSION = 1


class Event(NamedTuple):
    seat: int
    kind: str
    operand: int
    """An address, or the bound of a draw."""
    value: int


@contextmanager
def recording(path: Path, about: dict[str, Any]) -> Iterator[Journal]:
    """Gives the simulator's journal. An earlier file at `path` is replaced only by a whole one."""
    checksum = events = 0
    with replacing(path) as partial, partial.open("wb") as file:

        def write(line: bytes) -> None:
            nonlocal checksum
            checksum = zlib.crc32(line, checksum)
            file.write(line + b"\n")

        def journal(seat: int, kind: str, operand: int, value: int) -> None:
            nonlocal events
            events += 1
            write(f'[{seat},"{kind}",{operand},{value}]'.encode())

        write(json.dumps({"format": FORMAT, "version": VERSION, **about}).encode())
        yield journal
        write(json.dumps({"events": events, "crc32": checksum}).encode())


class Replay:
    """A replay file that has been checked from end to end."""

    def __init__(self, path: Path) -> None:
        self.path = path
        lines = self._lines()
        last = next(lines, "")
        self.about = _object(last)
        if self.about.get("format") != FORMAT:
            raise ValueError(f"{path} is not a shmcons replay file, or its first line is damaged")
        if (version := self.about.get("version")) != VERSION:
            raise ValueError(f"{path} has format version {version!r}, and this release reads {VERSION}")
        checksum, self.count = 0, -1
        for line in lines:
            checksum, last = zlib.crc32(last.encode(), checksum), line
            self.count += 1
        trailer = _object(last)
        if "crc32" not in trailer:
            raise ValueError(f"{path} is damaged: it is cut short, or its last line is not the checksum")
        if trailer != {"events": self.count, "crc32": checksum}:
            raise ValueError(f"{path} is damaged: its steps do not match its checksum")
        self.regions = [
            Region(name, start, tuple(shape), stage) for name, start, shape, stage in self.about["regions"]
        ]

    def events(self) -> Iterator[Event]:
        return (Event(*json.loads(line)) for line in self._lines() if line.startswith("["))

    def _lines(self) -> Iterator[str]:
        try:
            with self.path.open(encoding="utf-8-sig", errors="replace") as file:
                yield from filter(None, map(str.strip, file))
        except OSError as error:
            raise ValueError(f"cannot read {self.path}: {error.strerror}") from None


def _object(line: str) -> dict[str, Any]:
    try:
        parsed = json.loads(line)
    except ValueError:
        return {}
    return parsed if isinstance(parsed, dict) else {}
