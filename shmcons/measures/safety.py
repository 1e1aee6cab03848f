"""Agreement and validity, over every attempt at every seat."""

from collections.abc import Sequence

from shmcons.measures.attempts import Attempt


def find_violation(attempts: Sequence[Attempt]) -> str | None:
    first_to_decide = {attempt.decision: attempt.seat for attempt in reversed(attempts)}
    first_to_decide.pop(None, None)
    if len(first_to_decide) > 1:
        seats = " and ".join(
            f"seat {seat} decided {value}" for value, seat in sorted(first_to_decide.items())
        )
        return f"agreement is broken: {seats}"
    for value, seat in first_to_decide.items():
        if all(attempt.input != value for attempt in attempts):
            return f"validity is broken: seat {seat} decided {value}, which nobody proposed"
    return None


def find_failure(attempts: Sequence[Attempt]) -> str | None:
    """The first process that no fault struck and that still could not decide."""
    for attempt in attempts:
        if attempt.error:
            return f"seat {attempt.seat} failed: {attempt.error}"
        if attempt.hung:
            return f"seat {attempt.seat} took {attempt.steps:,} steps without deciding"
    return None


def overlap(attempts: Sequence[Attempt]) -> int:
    """The most processes that were inside the protocol at once."""
    changes = [(attempt.entered, 1) for attempt in attempts if attempt.left > attempt.entered]
    changes += [(attempt.left, -1) for attempt in attempts if attempt.left > attempt.entered]
    inside, most = 0, 1
    for _, change in sorted(changes):
        inside += change
        most = max(most, inside)
    return most
