"""A run's steps in order, with their registers' names and with notes on how they relate."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any

from shmcons.algorithms.events import RESPOND
from shmcons.algorithms.property_monitor import LINEARIZABILITY
from shmcons.files import AnyPath
from shmcons.registers.layout import Region, register_name
from shmcons.traces.replay import RecordedStep, writing
from shmcons.traces.steps import WORD_KINDS, stores

_STORE = "step {}'s store"

Link = tuple[str, int | None]
"""A note, and the index of the step whose number it lacks."""


class Transcript:
    def __init__(
        self,
        about: dict[str, Any],
        regions: Sequence[Region],
        recorded_steps: Callable[[], Iterable[RecordedStep]],
        with_lock_accesses: Callable[[], Iterable[RecordedStep]] | None = None,
    ) -> None:
        self.about = about
        """The header of its file (docs/formats.md)."""
        self.regions, self.recorded_steps = regions, recorded_steps
        self.with_lock_accesses = with_lock_accesses or recorded_steps
        """With the accesses beneath each lock's steps, which a simulation keeps for its heat map."""

    @cached_property
    def steps(self) -> list[dict[str, Any]]:
        return list(self.described())

    @cached_property
    def older(self) -> dict[int, int | None]:
        """From each step that passes over a later store, to the step whose store it meets."""
        return dict(self.about.get("older", ()))

    @cached_property
    def links(self) -> dict[int, list[Link]]:
        """By the index of a step."""
        links: dict[int, list[Link]] = defaultdict(list)
        latest: dict[int, int] = {}
        for index, step in enumerate(self.recorded_steps() if self.older else ()):
            if self.sets_its_register(index, step):
                latest[step.operand] = index
            elif index in self.older:
                origin = self.older[index]
                if step.kind != "store":
                    links[index].append(
                        (f"older: {'the initial word' if origin is None else _STORE}", origin)
                    )
                if stores(step):
                    links[index].append((f"ordered before {_STORE}", latest[step.operand]))
        if race := self.about.get("race"):
            for index, other in race, race[::-1]:
                links[index].append(("data race with step {}", other))
        return dict(links)

    @cached_property
    def culprit(self) -> int | None:
        """The index of the result that no order explains. Some files of version 2 do not say."""
        if self.about.get("broken") != LINEARIZABILITY or "culprit" not in self.about:
            return None
        results = [index for index, step in enumerate(self.recorded_steps()) if step.kind == RESPOND]
        return results[int(self.about["culprit"])] if results else None

    def sets_its_register(self, index: int, step: RecordedStep) -> bool:
        """Whether this step's store is now the last in memory's order."""
        return stores(step) and index not in self.older

    def described(
        self, is_numbered: Callable[[str], bool] = lambda kind: kind != "loop"
    ) -> Iterator[dict[str, Any]]:
        """A note names a step by its number, which counts the steps of the kinds that are numbered."""
        numbers = (
            list(accumulate(int(is_numbered(each.kind)) for each in self.recorded_steps()))
            if self.links
            else []
        )
        for index, (seat, kind, operand, value, place, meaning) in enumerate(self.recorded_steps()):
            notes = [
                note if other is None else note.format(numbers[other])
                for note, other in self.links.get(index, ())
            ]
            yield {
                "seat": seat,
                "kind": kind,
                "register": register_name(self.regions, operand) if kind in (*WORD_KINDS, "atomic") else None,
                "bound": operand if kind == "draw" else None,
                "value": value,
                "meaning": meaning,
                "note": "; ".join(notes) or None,
                "file": place and place.file,
                "line": place and place.line,
                "source": place and place.text,
            }

    def save(self, path: AnyPath) -> None:
        """Write a replay file, for `shmcons.replay` and `shmcons replay`."""
        with writing(Path(path).expanduser(), self.about, self.regions) as file:
            for step in self.with_lock_accesses():
                file.add(step)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self.steps)

    def __len__(self) -> int:
        return len(self.steps)
