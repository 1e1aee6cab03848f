"""Tells from a process's frames that a plain loop has come round to where it was.

This only decides when the simulator may leave a process aside. No verdict rests on it: a process that looks
at a clock or a global seems to spin too, and it runs on as soon as nobody else can.
"""

import dis
from functools import lru_cache
from types import CodeType, FrameType

from shmcons.algorithms.base import Algorithm
from shmcons.algorithms.places import user_frames
from shmcons.algorithms.port import AlgorithmPort

_JUMPS = {*dis.hasjrel, *dis.hasjabs}


class Landmark:
    """Where the calling process is in its code, and what its variables hold."""

    def __init__(self) -> None:
        self._frames = list(user_frames())
        self._places = _places(self._frames)
        self._variables = list(map(_variables, self._frames))

    def is_reached(self) -> bool:
        return _places(list(user_frames())) == self._places

    def is_unchanged(self) -> bool:
        """Asked once it is reached again. The loop is in the innermost frame that has lasted since."""
        for frame, earlier, variables in zip(user_frames(), self._frames, self._variables, strict=True):
            if frame is earlier:
                return not _is_in_a_for(frame.f_code, frame.f_lasti) and _variables(frame) == variables
        return False


def _places(frames: list[FrameType]) -> list[tuple[CodeType, int]]:
    return [(frame.f_code, frame.f_lasti) for frame in frames]


def _variables(frame: FrameType) -> list[object]:
    return [_summary(value) for value in frame.f_locals.values()]


def _summary(value: object, depth: int = 2) -> object:
    """A copy to compare later. It looks a little way into whatever the loop may change."""
    if type(value) in (int, bool, float, str, bytes):
        return value
    if depth and isinstance(value, tuple | list | set | bytearray):
        return [_summary(each, depth - 1) for each in value]
    if depth and isinstance(value, dict):
        return [_summary(each, depth - 1) for each in value.values()]
    if depth and hasattr(value, "__next__"):
        return object()  # an iterator hides how far it has come
    if depth and hasattr(value, "__dict__") and not isinstance(value, type | Algorithm | AlgorithmPort):
        return id(value), _summary(vars(value), 1)
    return id(value), None


@lru_cache(1024)
def _is_in_a_for(code: CodeType, offset: int) -> bool:
    """Whether the innermost loop around this instruction has an iterator, which no variable shows."""
    instructions = list(dis.get_instructions(code))
    heads = [
        each.argval for each in instructions if each.opcode in _JUMPS and each.argval <= offset <= each.offset
    ]
    head = max(heads, default=0)
    first = next(each for each in instructions if each.offset >= head and each.opname != "EXTENDED_ARG")
    return first.opname == "FOR_ITER"
