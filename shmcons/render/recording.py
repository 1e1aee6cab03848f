"""A run that can be read step by step: a counterexample, or what a replay file holds."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shmcons.files import AnyPath
from shmcons.registers.layout import Region, register_name
from shmcons.render.viewable import Viewable
from shmcons.traces.moments import WORD_KINDS
from shmcons.traces.replay import Moment, Replay, writing

if TYPE_CHECKING:
    from shmcons.render.page.document import Page


class Recording(Viewable):
    """Iterating gives its `steps`. `print` shows it with a column for each seat."""

    def __init__(
        self, about: dict[str, Any], regions: Sequence[Region], moments: Callable[[], Iterable[Moment]]
    ) -> None:
        self.about = about
        """The header of its file (docs/replay-format.md)."""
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

    def _page(self) -> "Page":
        from shmcons.render.page.recorded import of_recording

        return of_recording(self)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self.steps)

    def __len__(self) -> int:
        return len(self.steps)

    def __str__(self) -> str:
        from shmcons.render.listing import as_text

        return as_text(self)

    def __repr__(self) -> str:
        return f"<Recording of {self.about['protocol']}, {self.about['procs']} processes>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Recording, (self.about, self.regions, list(self.moments()).__iter__)


def replay(path: AnyPath) -> Recording:
    """Open a replay file, as `simulate(save=...)` or a counterexample's `save` wrote it."""
    found = Replay(Path(path).expanduser())
    return Recording(found.about, found.regions, found.moments)
