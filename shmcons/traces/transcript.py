"""A run's steps in order, with what it takes to name them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from shmcons.files import AnyPath
from shmcons.registers.layout import Region, register_name
from shmcons.traces.moments import WORD_KINDS
from shmcons.traces.replay import Moment, writing


class Transcript:
    def __init__(
        self, about: dict[str, Any], regions: Sequence[Region], moments: Callable[[], Iterable[Moment]]
    ) -> None:
        self.about = about
        """The header of its file (docs/formats.md)."""
        self.regions, self.moments = regions, moments

    @cached_property
    def steps(self) -> list[dict[str, Any]]:
        return [self.describe(moment) for moment in self.moments()]

    def describe(self, moment: Moment) -> dict[str, Any]:
        seat, kind, operand, value, place, meaning = moment
        return {
            "seat": seat,
            "kind": kind,
            "register": register_name(self.regions, operand) if kind in (*WORD_KINDS, "atomic") else None,
            "bound": operand if kind == "draw" else None,
            "value": value,
            "meaning": meaning,
            "file": place and place.file,
            "line": place and place.line,
            "source": place and place.text,
        }

    def save(self, path: AnyPath) -> None:
        """Write a replay file, for `shmcons.replay` and `shmcons replay`."""
        with writing(Path(path).expanduser(), self.about, self.regions) as add:
            for moment in self.moments():
                add(moment)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self.steps)

    def __len__(self) -> int:
        return len(self.steps)
