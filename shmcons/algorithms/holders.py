"""Follows a run's events to say who holds each lock and semaphore, and who waits for what."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from shmcons.algorithms.events import ACQUIRE, BLOCK, CONDITION, KILLED, NOTIFY, RELEASE, WAIT, WAKE, Use
from shmcons.algorithms.property_monitor import Breach

_MOST_SEATS_TOLD = 8


class Holders:
    def __init__(self) -> None:
        self.holding: dict[str, list[int]] = defaultdict(list)
        """By name. A semaphore is held by those who have acquired it since it was last released for them."""
        self.awaiting: dict[int, Use] = {}
        """By seat. One that has been notified awaits the condition's lock."""

    def hear(self, seat: int, kind: str, use: Any) -> None:
        """Events of other kinds change nothing. A killed process waits no more, but keeps what it holds."""
        if kind in (ACQUIRE, WAKE, KILLED):
            self.awaiting.pop(seat, None)
        if kind in (BLOCK, WAIT):
            self.awaiting[seat] = use
        if kind in (ACQUIRE, WAKE):
            self.holding[use.lock or use.name].append(seat)
        if kind in (RELEASE, WAIT) and (holders := self.holding[use.lock or use.name]):
            holders.remove(seat if seat in holders else holders[0])
        if kind == NOTIFY:
            for woken in use.woken:
                if woken in self.awaiting and self.awaiting[woken].name == use.name:
                    self.awaiting[woken] = Use(use.lock)

    def describe(self, seat: int) -> str | None:
        phrases = []
        if held := [name for name, seats in self.holding.items() if seat in seats]:
            phrases.append(f"holds {', '.join(held)}")
        if use := self.awaiting.get(seat):
            phrases.append(f"waits {'on' if use.type == CONDITION else 'for'} {use.name}")
        return f"seat {seat} {' and '.join(phrases)}" if phrases else None


def with_holders(breach: Breach, events: Iterable[tuple[int, str, Any]]) -> Breach:
    """Adds what the seats that are held up hold and await, and who holds that."""
    holders, stuck = Holders(), breach.held_up
    for event in events:
        holders.hear(*event)
    awaited = [holders.awaiting[seat].name for seat in stuck if seat in holders.awaiting]
    seats = dict.fromkeys([*stuck, *(seat for name in awaited for seat in holders.holding[name])])
    told = list(filter(None, map(holders.describe, seats)))
    more = [f"and so on for {len(told) - _MOST_SEATS_TOLD:,} more"] * (len(told) > _MOST_SEATS_TOLD)
    return breach._replace(reason="; ".join([breach.reason, *told[:_MOST_SEATS_TOLD], *more]))
