"""Replay files: every step and random draw of a run, as JSON lines (docs/formats.md).

A file carries its own regions, source lines and meanings, so reading it needs nothing from its algorithm.
"""

import io
import json
import re
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

from shmcons.algorithms.places import Place
from shmcons.files import replacing
from shmcons.registers.layout import PACKED, Region

FORMAT = "shmcons-replay"
VERSION = 3

_SOURCE = "source"
_NOTE = re.compile(
    r" \((older: [^()]*|ordered before an earlier step's store)\)$"
)  # in a meaning of version 2
_START_BYTES = 256  # the header opens with the name of the format


class RecordedStep(NamedTuple):
    """One thing that a process did."""

    seat: int
    kind: str
    operand: int
    """An address, or the bound of a draw."""
    value: Any
    place: Place | None = None
    meaning: Any = None
    """The word, as its algorithm describes it. An atomic has a dict of those, with keys of its value."""


class ReplayWriter:
    def __init__(self, file: IO[bytes], about: dict[str, Any], regions: Sequence[Region]) -> None:
        self._file, self._checksum, self._lines = file, 0, 0
        self._sources: dict[Place, int] = {}
        header = {
            "format": FORMAT,
            "version": VERSION,
            **about,
            "regions": [each.as_row() for each in regions],
        }
        if spacings := {each.name: each.spacing for each in regions if each.spacing != PACKED}:
            header["spacing"] = spacings
        self._write(json.dumps(header))

    def add(self, step: RecordedStep) -> None:
        seat, kind, operand, value, place, meaning = step
        if place and place not in self._sources:
            self._write(json.dumps([0, _SOURCE, self._sources.setdefault(place, len(self._sources)), place]))
        if place or meaning or type(value) is not int:
            self._write(json.dumps([seat, kind, operand, value, place and self._sources[place], meaning]))
        else:
            self._write(f'[{seat},"{kind}",{operand},{value}]')

    def add_to_header(self, more: dict[str, Any]) -> None:
        """What is known only after the last step."""
        self._write(json.dumps(more, separators=(",", ":")))

    def finish(self) -> None:
        self._write(json.dumps({"events": self._lines - 1, "crc32": self._checksum}))

    def _write(self, line: str) -> None:
        data = line.encode()
        self._checksum, self._lines = zlib.crc32(data, self._checksum), self._lines + 1
        self._file.write(data + b"\n")


@contextmanager
def writing(path: Path, about: dict[str, Any], regions: Sequence[Region]) -> Iterator[ReplayWriter]:
    """An earlier file at `path` is replaced only by a whole one."""
    with replacing(path) as file:
        writer = ReplayWriter(file, about, regions)
        yield writer
        writer.finish()


class Replay:
    """A replay file that has been checked from end to end."""

    def __init__(self, path: Path) -> None:
        self._data = _read(path)
        lines = self._lines()
        last = next(lines, "")
        self.about = _object(last)
        if self.about.pop("format", None) != FORMAT:
            raise _foreign(path)
        self.version = self.about.pop("version", None)
        if self.version not in range(1, VERSION + 1):
            raise ValueError(
                f"{path} has format version {self.version!r}, and this release reads 1 to {VERSION}"
            )
        checksum, count, before_last = 0, -1, ""
        for line in lines:
            checksum, before_last, last = zlib.crc32(last.encode(), checksum), last, line
            count += 1
        trailer = _object(last)
        if "crc32" not in trailer:
            raise ValueError(f"{path} is damaged: it is cut short, or its last line is not the checksum")
        if trailer != {"events": count, "crc32": checksum}:
            raise ValueError(f"{path} is damaged: its steps do not match its checksum")
        if count > 0:
            self.about |= _object(before_last)
        spacings = self.about.pop("spacing", {})
        self.regions = [
            Region(name, start, tuple(shape), stage, spacing=spacings.get(name, PACKED))
            for name, start, shape, stage in self.about.pop("regions")
        ]
        if self.version == 1:
            self.about["procs"] = len(self.about["inputs"])

    def recorded_steps(self) -> Iterator[RecordedStep]:
        sources: dict[int, Place] = {}
        buffers = self.version == 1 and self.about["memory"] == "tso"
        has_notes = self.version == 2 and "older" in self.about
        for line in self._lines():
            if line.startswith("["):
                event: list[Any] = [*json.loads(line), None, None]
                seat, kind, operand, value, source, meaning = event[:6]
                if kind == _SOURCE:
                    sources[operand] = Place(*value)
                elif self.version == 1:  # its words may be signed, and it has no kind for a store that waits
                    yield RecordedStep(
                        seat, "buffer" if buffers and kind == "store" else kind, operand, value % 2**64
                    )
                else:
                    if has_notes and meaning and (bare := _NOTE.sub("", meaning)) != meaning:
                        meaning = None if bare == str(value) else bare
                    yield RecordedStep(seat, kind, operand, value, sources.get(source), meaning)

    def _lines(self) -> Iterator[str]:
        text = io.TextIOWrapper(io.BytesIO(self._data), "utf-8-sig", "replace")
        return filter(None, map(str.strip, text))


def _read(path: Path) -> bytes:
    """In one pass, so that a pipe will do. Any other file is refused from its first bytes, however large."""
    try:
        with path.open("rb") as file:
            start = file.read(_START_BYTES)
            if FORMAT.encode() not in start or not start.removeprefix(BOM_UTF8).lstrip().startswith(b"{"):
                raise _foreign(path)
            return start + file.read()
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None


def _foreign(path: Path) -> ValueError:
    return ValueError(f"{path} is not a shmcons replay file, or its first line is damaged")


def _object(line: str) -> dict[str, Any]:
    try:
        parsed = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return parsed if isinstance(parsed, dict) else {}
