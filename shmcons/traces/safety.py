"""The verdict on a run, over every attempt at every seat."""

from bisect import bisect_right
from collections.abc import Sequence

from shmcons.algorithms.base import Judged, Standing
from shmcons.algorithms.setup import Setup
from shmcons.algorithms.watch import EXCEPTION, PROPERTY, Breach, deadlock
from shmcons.traces.attempts import Attempt, Outcome


def find_breach(setup: Setup, outcome: Outcome) -> Breach | None:
    """Raises IncompleteError if the history is too tangled to judge."""
    attempts = outcome.attempts
    if reason := setup.judge(final_standing(setup.procs, attempts, memoryview(outcome.memory).cast("Q"))):
        return Breach(PROPERTY, reason)
    failed = next((each for each in attempts if each.error and not each.cut_off), None)
    if failed and not isinstance(
        setup.algorithm, Judged
    ):  # for consensus, that is a call that did not finish
        return Breach(EXCEPTION, f"seat {failed.seat} failed: {failed.error}")
    stuck = sorted(each.seat for each in attempts if each.stuck)
    is_deadlock = stuck and not any(each.error or each.hung for each in attempts)
    return setup.watcher().judge(outcome.events) or (deadlock(stuck) if is_deadlock else None)


def final_standing(procs: int, attempts: Sequence[Attempt], words: Sequence[int]) -> Standing:
    """A seat's attempts must be in the order in which they held it."""
    last = {attempt.seat: attempt for attempt in attempts}
    return Standing(
        tuple(last[seat].decision for seat in range(procs)),
        frozenset(each.decision for each in attempts if each is not last[each.seat]) - {None},
        frozenset(each.input for each in attempts) - {None},
        words,
        all(
            each.returned or (each.fault and not (each.error or each.hung or each.stuck)) for each in attempts
        ),
    )


def find_failure(attempts: Sequence[Attempt]) -> str | None:
    """The first process that no fault struck and that still could not return."""
    for attempt in attempts:
        if attempt.error:
            return f"seat {attempt.seat} {'was cut off' if attempt.cut_off else 'failed'}: {attempt.error}"
        if attempt.hung:
            return f"seat {attempt.seat} took {attempt.steps:,} steps without deciding, so it hangs"
    return None


def overlap(attempts: Sequence[Attempt]) -> int:
    """The most processes that were inside the protocol at once."""
    inside = [attempt for attempt in attempts if attempt.left > attempt.entered]
    entries, exits = sorted([each.entered for each in inside]), sorted([each.left for each in inside])
    return max([1, *(count - bisect_right(exits, time) for count, time in enumerate(entries, 1))])
