"""From the moves of a search to a trace that reads as a run."""

from collections import defaultdict, deque
from collections.abc import Iterable
from typing import Any, NamedTuple

from shmcons.checker.playback import ATOMIC, EVENT, LOAD, RAISE, RETURN, STORE
from shmcons.checker.positions import BUFFER, DRAIN, KILL, Action

STUCK = "stuck"  # the process would repeat its last try for ever
LOOP = "loop"  # the steps after this one repeat for ever

Turn = tuple[int, tuple[Action, ...]]  # a seat, and what it does in one move


class Step(NamedTuple):
    seat: int
    """The index of the program."""
    kind: str
    """start, load, store, buffer (a store that waits), drain (it lands), fence, draw, return, kill..."""
    operand: int | None
    """An address, or the bound of a draw."""
    value: Any


def tell(moves: Iterable[Turn]) -> tuple[Step, ...]:
    """The search takes private steps as early as it can. A trace shows them as late as it can.

    So a store is shown waiting in a buffer only if its process got ahead of it.
    """
    trace: list[Step] = []
    untold: dict[int, deque[Step]] = defaultdict(deque)
    waiting: dict[int, deque[int]] = defaultdict(deque)  # where the trace has each seat's buffered stores

    def catch_up(seat: int) -> None:
        while untold[seat]:
            if untold[seat][0].kind == BUFFER:
                waiting[seat].append(len(trace))
            trace.append(untold[seat].popleft())

    unmade: set[int] = set()
    is_looping = False
    for seat, actions in moves:
        for step in (Step(seat, *action) for action in actions):
            if step.kind == LOOP:  # the cycle must begin and end with nothing untold
                for each in list(untold):
                    catch_up(each)
                trace.append(step)
                is_looping = True
            elif step.kind == KILL:
                # The search drops a victim's buffer, which stands for a kill before those stores were made.
                first = waiting[seat][0] if waiting[seat] else len(trace)
                unmade.update(_own_steps(trace, seat, first))
                untold[seat].clear()
                waiting[seat].clear()
                trace.append(step)
            elif step.kind == DRAIN and waiting[seat]:
                waiting[seat].popleft()
                trace.append(step)
            elif step.kind == DRAIN:
                while (earlier := untold[seat].popleft()).kind != BUFFER:
                    trace.append(earlier)
                trace.append(step._replace(kind=STORE))
            else:
                untold[seat].append(step)
                if is_looping or step.kind in (LOAD, STORE, ATOMIC, EVENT, STUCK, RETURN, RAISE):
                    catch_up(seat)
    return tuple(step for index, step in enumerate(trace) if index not in unmade)


def _own_steps(trace: list[Step], seat: int, first: int) -> Iterable[int]:
    """All that `seat` did from `first` on, other than let its earlier stores land."""
    return (
        index for index, step in enumerate(trace[first:], first) if step.seat == seat and step.kind != DRAIN
    )
