"""The verdict on a run, over every attempt at every seat."""

from bisect import bisect_right
from collections.abc import Sequence

from shmcons.algorithms.base import Judged, Standing
from shmcons.algorithms.events import ENTER, RESPOND
from shmcons.algorithms.holders import with_holders
from shmcons.algorithms.misuse import misuse_in
from shmcons.algorithms.predicates import Words
from shmcons.algorithms.property_monitor import (
    EXCEPTION,
    NO_ACCESS,
    NO_ENTRY,
    NO_OPERATION,
    PROPERTY,
    Breach,
    deadlock,
)
from shmcons.algorithms.reading import has_a_critical_section
from shmcons.algorithms.setup import Setup
from shmcons.traces.attempts import Attempt, Outcome


def find_breach(setup: Setup, outcome: Outcome) -> Breach | None:
    """Raises IncompleteError if the history is too crowded to judge, and ValueError for a misuse."""
    attempts, words = outcome.attempts, memoryview(outcome.memory).cast("Q")
    for attempt in attempts:
        if attempt.error and (misuse := misuse_in(attempt.error)):
            raise ValueError(misuse)
    memory = words if isinstance(setup.algorithm, Judged) else Words(len(words), words.__getitem__)
    if reason := setup.judge(final_standing(setup.procs, attempts, memory)):
        return Breach(PROPERTY, reason)
    failed = next((each for each in attempts if each.error and not each.cut_off), None)
    if failed and not isinstance(
        setup.algorithm, Judged
    ):  # for consensus, that is a call that did not finish
        return Breach(EXCEPTION, f"seat {failed.seat} failed: {failed.error}")
    stuck = sorted(each.seat for each in attempts if each.stuck)
    is_deadlock = stuck and not any(each.error or each.hung for each in attempts)
    if (breach := setup.monitor().judge(outcome.events)) or not is_deadlock:
        return breach
    return with_holders(deadlock(stuck), (event[1:] for event in outcome.events))


def find_idleness(setup: Setup, outcome: Outcome) -> str | None:
    """Why a run that broke nothing has shown nothing either. After a fault, that may be the fault's doing."""
    if isinstance(setup.algorithm, Judged) or any(each.fault for each in outcome.attempts):
        return None
    kinds = {event.kind for event in outcome.events}
    if not any(each.steps for each in outcome.attempts):
        return NO_ACCESS
    if setup.algorithm.spec is not None:
        return None if RESPOND in kinds else NO_OPERATION
    is_tested = ENTER in kinds or setup.has("holds") or setup.has("invariant")
    return NO_ENTRY if not is_tested and has_a_critical_section(setup.algorithm) else None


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
