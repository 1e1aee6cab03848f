"""Tries the reader of frames on frames whose contents we know, when it is first used.

The tests that only compare addresses come first, so that a wrong layout is found before anything is read
through it.
"""

import sys
from collections.abc import Iterator
from functools import cache
from types import FrameType
from typing import Any

from shmcons.checker.fingerprint import frames
from shmcons.checker.fingerprint.bytecode import Flow


@cache
def can_read_frames() -> bool:
    return (
        frames.is_known_layout()
        and _finds_variables(object(), iter([None]))
        and _finds_callers()
        and _finds_the_place_in_a_loop()
        and _finds_the_table_of_a_set()
    )


def _finds_variables(first: object, iterator: Iterator[None]) -> bool:
    found = []
    for _ in iterator:  # four variables, and then the iterator on the stack
        found = frames.entries(sys._getframe(), 5)
    return found[:2] + found[3:] == [id(first), id(iterator), id(None), id(iterator)]


def _finds_callers() -> bool:
    def is_inlined(caller: FrameType) -> bool:
        return frames.is_inlined(caller, sys._getframe())

    return not any(map(is_inlined, [sys._getframe()]))


def _finds_the_place_in_a_loop() -> bool:
    """The laps of a loop over equal items differ only in an iterator or an index, which has no name."""
    laps = []
    half = object()  # of an expression
    for items in [None, None], (None, None), "aa", range(2):
        for _ in items:
            lap = half, _stack_of_caller()
            laps.append(lap)
    places = [repr(lap) for lap in laps]
    return all(stack[-1:] == [half] for _, stack in laps) and len(set(places)) == len(places)


def _stack_of_caller() -> list[Any]:
    """Of its innermost loop, and then one more entry. Each iterator stands as what it has left."""
    frame = sys._getframe(1)
    flow = Flow(frame.f_code)
    if (site := flow.sites.get(frame.f_lasti)) is None:
        return []
    found = frames.entries(frame, len(flow.variables) + site.beneath)[-frames.ITERATOR_ENTRIES - 1 :]
    if found[-1] != id(frame.f_locals["half"]):
        return []
    return [each.__reduce__() if isinstance(each, Iterator) else each for each in frames.objects(found)]


def _finds_the_table_of_a_set() -> bool:
    members = {0, 1, 2}
    members.discard(2)
    if frames.set_counts(members) != (8, 2, 3):
        return False
    members.pop()
    return frames.set_table(members) == repr((1, [-1, 1, -1, *[None] * 5])).encode()
