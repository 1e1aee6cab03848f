"""Looks through a failed run's steps for the usual surprises, to add them to the reason."""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence

from shmcons.algorithms.events import RESPOND
from shmcons.registers.layout import Region, register_name
from shmcons.registers.updates import FETCH_ADD, WORDS
from shmcons.traces.replay import RecordedStep

_NEAR = 1 << 32  # a count that has wrapped round is this close to 2**64


def wrapped_count(steps: Iterable[RecordedStep], regions: Sequence[Region]) -> str | None:
    for step in steps:
        change = step.value if step.kind == "atomic" else None
        if not change or change["instruction"] != FETCH_ADD or change["old"] is None:
            continue
        if change["old"] < _NEAR and change["new"] >= WORDS - _NEAR:
            return (
                f"{register_name(regions, step.operand)} went below 0{_where(step)} and wrapped round to "
                f"2**64 - {WORDS - change['new']}, since words are unsigned and never negative"
            )
    return None


def unseen_store(steps: Iterable[RecordedStep], regions: Sequence[Region]) -> str | None:
    """A store that was in its buffer when its operation returned, and still there when another loaded."""
    buffers: dict[int, deque[RecordedStep]] = defaultdict(deque)
    overdue: dict[int, int] = defaultdict(int)  # by seat: how many of its oldest stores
    for step in steps:
        seat, kind = step.seat, step.kind
        if kind == "buffer":
            buffers[seat].append(step)
        elif kind == "drain" and buffers[seat]:
            buffers[seat].popleft()
            overdue[seat] = max(overdue[seat] - 1, 0)
        elif kind == RESPOND:
            overdue[seat] = len(buffers[seat])
        elif kind in ("load", "atomic"):
            for other, count in overdue.items():
                for store in list(buffers[other])[: count * (other != seat)]:
                    if store.operand == step.operand:
                        what = f"store to {register_name(regions, store.operand)}{_where(store)}"
                        return f"seat {other}'s {what} was not yet visible to seat {seat}"
    return None


def _where(step: RecordedStep) -> str:
    return f" in line {step.place.line}" if step.place else ""
