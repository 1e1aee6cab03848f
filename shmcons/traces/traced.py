"""Rebuilds a run's steps from its traces, for a run that cannot be repeated."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import Any

from shmcons.algorithms.events import KILLED
from shmcons.algorithms.setup import Setup
from shmcons.catalogue.setups import is_on_a_bit
from shmcons.registers.entries import ADDRESS_MASK, ADDRESS_SHIFT, TIME_SHIFT
from shmcons.registers.updates import COMPARE_AND_SWAP
from shmcons.traces.attempts import STOP, Attempt, Outcome
from shmcons.traces.kept_words import FAILED, INSTRUCTIONS, UNFINISHED
from shmcons.traces.replay import RecordedStep
from shmcons.traces.steps import Narrator


def traced_steps(setup: Setup, outcome: Outcome, kept: list[bytes] | None = None) -> list[RecordedStep]:
    """In the order of their times. A word that was not kept is None."""
    narrator = Narrator(setup.regions, setup.algorithm.describe_word)
    attempts, timed = outcome.attempts, []
    for attempt, trace, words in zip(
        attempts, outcome.traces or (), kept or [b""] * len(attempts), strict=True
    ):
        start = narrator.step(attempt.seat, "start", 0, attempt.input, None)
        timed.append((attempt.entered + 0.5, start))  # before its first step, and after its predecessor's end
        timed += _accesses(narrator, attempt, trace, words)
    for time, seat, kind, detail in outcome.events:
        if kind != KILLED:
            timed.append((time, narrator.step(seat, "event", 0, (kind, detail), None)))
    for attempt, trace in zip(attempts, outcome.traces or (), strict=True):
        if attempt.fault == STOP:
            timed.append((attempt.struck, RecordedStep(attempt.seat, "stop", 0, None)))
            if (resumed := resumed_at(attempt, trace)) is not None:
                timed.append((resumed - 0.5, RecordedStep(attempt.seat, "resume", 0, None)))
        if end := _end(narrator, attempt, is_on_a_bit(setup)):
            last = [entry >> TIME_SHIFT for entry in _words(trace)[-1:]]
            timed.append((max(attempt.entered + 0.5, attempt.left, *last), end))
    return [step for _, step in sorted(timed, key=lambda each: each[0])]


def resumed_at(attempt: Attempt, trace: Any) -> int | None:
    """When a process that was stopped was next seen to move, if ever."""
    entries = _words(trace)
    later = bisect_right(entries, attempt.struck, key=lambda entry: entry >> TIME_SHIFT)
    if later < len(entries):
        return entries[later] >> TIME_SHIFT
    return attempt.left if attempt.returned and attempt.left > attempt.struck else None


def _accesses(
    narrator: Narrator, attempt: Attempt, trace: Any, kept: bytes
) -> Iterator[tuple[float, RecordedStep]]:
    room, seat = _words(kept), attempt.seat
    words: list[Any] = room[: attempt.steps].tolist() if kept else [None] * attempt.steps
    if words and not words[-1] and not attempt.returned:  # it may not have lived to note that word
        words[-1] = None
    numbers, olds = room[attempt.steps :: 2], room[attempt.steps + 1 :: 2]
    updates = list(zip(numbers, olds, strict=True)) or [(0, 0)] * attempt.steps
    for entry, word, (number, old) in zip(_words(trace), words, updates, strict=True):
        time, address, is_store = entry >> TIME_SHIFT, entry >> ADDRESS_SHIFT & ADDRESS_MASK, entry & 1
        kind = "store" if is_store else "load"
        if number == UNFINISHED:
            unknown = {"instruction": INSTRUCTIONS[number], "operands": [], "old": "?", "new": "?"}
            yield time, RecordedStep(seat, "atomic", address, unknown)
        elif number == FAILED:
            yield time, narrator.atomic(seat, address, COMPARE_AND_SWAP, [word or 0], old, old, None)
        elif number:
            expected = [old] * (INSTRUCTIONS[number] == COMPARE_AND_SWAP)
            yield time, narrator.atomic(seat, address, INSTRUCTIONS[number], expected, old, word or 0, None)
        elif word is None:
            yield time, RecordedStep(seat, kind, address, None)
        else:
            yield time, narrator.step(seat, kind, address, word, None)


def _words(data: Any) -> memoryview:
    return memoryview(data).cast("Q")


def _end(narrator: Narrator, attempt: Attempt, on_a_bit: bool) -> RecordedStep | None:
    if attempt.returned:
        return narrator.step(attempt.seat, "decide" if on_a_bit else "return", 0, attempt.decision, None)
    if attempt.fault not in (None, STOP):
        return RecordedStep(attempt.seat, "kill", 0, None)
    if attempt.error and not attempt.cut_off:
        return RecordedStep(attempt.seat, "raise", 0, attempt.error)
    if attempt.stuck or attempt.hung or attempt.cut_off:
        return RecordedStep(attempt.seat, "stuck" if attempt.stuck else "cut", 0, None)
    return None
