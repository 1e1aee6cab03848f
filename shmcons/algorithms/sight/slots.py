"""Reads a frame's slots: its variables, and then its stack.

The stack holds what has no name, such as a loop's iterator or half of an expression, and Python has no way to
ask for it. So this module, and no other, knows how CPython 3.10 to 3.14 lay out a frame. It only reads. On
any other Python, or if a frame whose contents we know reads wrongly, `can_read_frames` is false.
"""

import ctypes
import sys
from collections.abc import Iterator
from functools import cache
from types import FrameType
from typing import Any

EMPTY = object()
"""In place of an unbound variable, or of a slot that holds no object."""

_VERSION = sys.version_info[:2]
_WORD = ctypes.sizeof(ctypes.c_void_p)
_AFTER_F_BACK = object.__basicsize__ + _WORD
_TAGS = 3  # Python 3.14 keeps flags in the low bits of a reference; both are set in a bare integer

# Offsets in bytes: of the slots, and of the link to the frame that the interpreter came from.
_SLOTS = {(3, 10): FrameType.__basicsize__ - _WORD, (3, 11): 72, (3, 12): 72, (3, 13): 72, (3, 14): 80}
_PREVIOUS, _IS_ENTRY_IN_3_11 = 8, 68

_word_at = ctypes.c_size_t.from_address


def addresses(frame: FrameType, count: int) -> list[int]:
    """Where the objects in the first slots are; 0 for none. This is safe for any slot of a live frame."""
    words = (ctypes.c_size_t * count).from_address(_record(frame) + _SLOTS[_VERSION])[:]
    if _VERSION < (3, 14):
        return words
    return [0 if word & _TAGS == _TAGS else word & ~_TAGS for word in words]


def objects(found: list[int]) -> list[Any]:
    """The objects at these addresses, which must come from slots that own them.

    Those are a frame's variables, and the part of its stack that the running instruction does not take.
    """
    array = (ctypes.c_size_t * len(found))(*[address or id(EMPTY) for address in found])
    return list((ctypes.py_object * len(found)).from_buffer(array)[:])


def is_inlined(caller: FrameType, callee: FrameType) -> bool:
    """Whether the interpreter went straight from one to the other, through no C code.

    If it did, the callee has taken over the call's operands, and their slots may be stale.
    """
    if _VERSION == (3, 10):
        return False
    if _VERSION == (3, 11):
        return not ctypes.c_bool.from_address(_record(callee) + _IS_ENTRY_IN_3_11).value
    return _word_at(_record(callee) + _PREVIOUS).value == _record(caller)


@cache
def can_read_frames() -> bool:
    if sys.implementation.name != "cpython" or _VERSION not in _SLOTS or _WORD != 8:
        return False
    return _reads_rightly(object(), iter([None]))


def _record(frame: FrameType) -> int:
    """Since Python 3.11, the frame object only points to the interpreter's own record."""
    return id(frame) if _VERSION == (3, 10) else _word_at(id(frame) + _AFTER_F_BACK).value


def _reads_rightly(first: object, iterator: Iterator[None]) -> bool:
    found = []
    for _ in iterator:  # four variables, and then the iterator on the stack
        found = addresses(sys._getframe(), 5)
    return found[:2] + found[3:] == [id(first), id(iterator), id(None), id(iterator)]
