"""The data of the steps view's panel of locks: who holds and who awaits each, as that changes."""

from collections.abc import Iterator, Sequence
from typing import Any

from shmcons.algorithms.events import ACQUIRE, BLOCKING, CONDITION, KILLED, LOCK, RELEASE, Use
from shmcons.algorithms.holders import Holders
from shmcons.algorithms.property_monitor import name_seats
from shmcons.render.text import printable
from shmcons.traces.transcript import Transcript


def locks_view(recording: Transcript) -> dict[str, Any]:
    """Each change is a step's index, the lock's number or the seat, and the text from then on."""
    types = {name: its_type for name, its_type, _ in recording.about.get("blocking", ())}
    counts = {name: initial for name, _, initial in recording.about.get("blocking", ())}
    numbers, holders = {name: number for number, name in enumerate(types)}, Holders()

    def state_of(name: str) -> str:
        waiting = sorted(seat for seat, use in holders.awaiting.items() if use.name == name)
        return "; ".join(_phrases(types[name], counts[name], sorted(set(holders.holding[name])), waiting))

    cards = [[printable(name), state_of(name)] for name in types]
    changes, waits = [], []
    for index, (seat, kind, _, value, *_) in enumerate(recording.recorded_steps() if types else ()):
        if kind in BLOCKING or (kind == KILLED and seat in holders.awaiting):
            use = holders.awaiting[seat] if kind == KILLED else Use(**value)
            holders.hear(seat, kind, use)
            counts[use.name] += (kind == RELEASE) - (kind == ACQUIRE)
            changes += [[index, numbers[name], state_of(name)] for name in (use.name, use.lock) if name]
            waits += [[index, each, _wait(holders.awaiting.get(each))] for each in (seat, *use.woken)]
    return {"cards": cards, "changes": changes, "waits": waits}


def _phrases(its_type: str, count: int, holding: Sequence[int], waiting: Sequence[int]) -> Iterator[str]:
    if its_type == CONDITION:
        yield f"awaited by {name_seats(waiting) if waiting else 'nobody'}"
        return
    if its_type != LOCK:
        yield f"{count:,} left"
    if holding or its_type == LOCK:
        yield f"held by {name_seats(holding)}" if holding else "free"
    if waiting:
        yield f"awaited by {name_seats(waiting)}"


def _wait(use: Use | None) -> str | None:
    return use and printable(f"waits {'on' if use.type == CONDITION else 'for'} {use.name}")
