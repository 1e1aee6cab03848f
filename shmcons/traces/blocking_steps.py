"""Shows each operation of a lock, a semaphore or a condition as one step, in place of its accesses."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from shmcons.algorithms.events import BLOCK, CONDITION, PRIMITIVES, RELEASE, WAIT
from shmcons.registers.layout import Region
from shmcons.traces.replay import RecordedStep

_ACCESSES = ("load", "store", "atomic")  # a real run that keeps no words shows an atomic as a store


def primitives_in(regions: Sequence[Region]) -> list[list[Any]]:
    """The name, type and initial word of each, as the key `blocking` of a replay file's header has them."""
    return [[each.name, each.role, each.initial] for each in regions if each.role in PRIMITIVES]


def in_single_steps(
    recorded_steps: Iterable[RecordedStep], regions: Sequence[Region], primitives: list[list[Any]]
) -> Iterator[RecordedStep]:
    """It gives some of the same objects, in nearly the same order."""
    types = {name: type for name, type, _ in primitives}
    steps = _Steps({address: types[each.name] for each in regions if each.name in types for address in each})
    return chain.from_iterable(map(steps.after, recorded_steps)) if types else iter(recorded_steps)


class _Steps:
    """An event that is announced before its access is held back until then, which is when it happens."""

    def __init__(self, types: dict[int, str]) -> None:
        self._types = types
        self._held_back: dict[int, RecordedStep] = {}
        self._at_a_condition: set[int] = set()  # their draws choose a waiter

    def after(self, step: RecordedStep) -> list[RecordedStep]:
        """What to show, now that this has happened."""
        seat, kind = step.seat, step.kind
        if kind in ("drain", "loop"):
            return [step]
        if kind in _ACCESSES and step.operand in self._types:
            return self._at_an_access(step)
        if kind == "draw" and seat in self._at_a_condition:
            return []
        self._at_a_condition.discard(seat)
        earlier = self._held_back.pop(seat, None)
        if kind in (BLOCK, RELEASE, WAIT):
            self._held_back[seat] = step
            return []
        return [earlier, step] if earlier and kind == "stuck" else [step]

    def _at_an_access(self, access: RecordedStep) -> list[RecordedStep]:
        if self._types[access.operand] == CONDITION:
            self._at_a_condition.add(access.seat)
        if (event := self._held_back.get(access.seat)) is None:
            return []
        change = access.value if access.kind == "atomic" else {}
        has_failed = isinstance(change.get("old"), int) and change["old"] == change["new"]
        if (event.kind == BLOCK and not has_failed) or (event.kind == RELEASE and has_failed):
            return []
        return [self._held_back.pop(access.seat)]
