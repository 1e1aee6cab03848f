"""The source line of each step of a trace, found by running the programs once more on its replies."""

from collections.abc import Iterator, Sequence
from typing import Any

from shmcons.algorithms.places import Place
from shmcons.checker.playback import ATOMIC, CALL, CHECKPOINT, QUESTIONS, WAIT, Playback, Program
from shmcons.checker.positions import DRAIN, KILL, START
from shmcons.checker.system import Limits, System
from shmcons.checker.trace import LOOP, STUCK, Step


def locate(trace: Sequence[Step], system: System, limits: Limits) -> list[Place | None]:
    lives: list[tuple[Program, list[int]]] = []  # each holder's program, and where its steps are
    current: dict[int, list[int]] = {}
    for index, step in enumerate(trace):
        if step.kind == START:
            roles = (system.heirs or system.seats if step.seat in current else system.seats)[step.seat]
            roles = [
                *roles,
                *(system.heirs or system.seats)[step.seat],
            ]  # a killed holder may have shown no step
            current[step.seat] = []
            lives.append(
                (next(role.program for role in roles if role.label == step.value), current[step.seat])
            )
        elif step.kind not in (DRAIN, KILL, LOOP, STUCK):
            current[step.seat].append(index)
    places: list[Place | None] = [None] * len(trace)
    for program, indices in lives:
        replies = [_reply(trace[index]) for index in indices if trace[index].kind in QUESTIONS]
        found = _places(program, replies, len(indices), len(system.words), limits)
        for index, place in zip(indices, found, strict=False):
            places[index] = place
    return places


def _reply(step: Step) -> Any:
    return step.value[1] if step.kind == ATOMIC else step.value


def _places(
    program: Program, replies: list[int], steps: int, words: int, limits: Limits
) -> Iterator[Place | None]:
    for _ in range(steps + 1):
        playback = Playback(replies, 4 * steps + limits.steps, limits.steps, locate=True)
        requests = playback.run(program, words)
        for request, place in zip(requests, playback.places or (), strict=True):
            if request[0] not in (CHECKPOINT, WAIT, CALL):
                yield place
        if requests[-1][0] != CALL:
            return
        program, replies = requests[-1][2], replies[playback.used :]
