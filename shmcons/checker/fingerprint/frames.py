"""Reads a frame's variables and stack, and a set's hash table, from CPython's memory.

The stack holds what has no name, such as a loop's iterator or half of an expression, and Python has no way to
ask for it. So this module, and no other, knows how CPython 3.10 to 3.15 lay these out. It only reads, and
nothing uses it before self_test.py has passed.

An *entry* of a frame is a variable or a place on its stack. The variables come first.
"""

import ctypes
import sys
from types import FrameType
from typing import Any

EMPTY = object()
"""In place of an unbound variable, or of an entry that holds no object."""

_VERSION = sys.version_info[:2]
_WORD = ctypes.sizeof(ctypes.c_void_p)
_AFTER_F_BACK = object.__basicsize__ + _WORD

# Since Python 3.14 the low bits of an entry are flags. If both are set, the rest is an integer.
_TAG_BITS = 2
_INTEGER = 3

# Offsets in bytes: of the entries, and of the link to the frame that the interpreter came from.
_ENTRIES = {
    (3, 10): FrameType.__basicsize__ - _WORD,
    **dict.fromkeys([(3, 11), (3, 12), (3, 13)], 72),
    **dict.fromkeys([(3, 14), (3, 15)], 80),
}
_PREVIOUS, _IS_ENTRY_IN_3_11 = 8, 68

ITERATOR_ENTRIES = 2 if _VERSION >= (3, 15) else 1
"""How much of the stack a loop takes. Python 3.15 keeps a list and an index there, and no iterator."""

_word_at = ctypes.c_size_t.from_address


class _Set(ctypes.Structure):
    _fields_ = tuple((name, ctypes.c_size_t) for name in ("fill", "used", "mask", "table", "hash", "finger"))


def is_known_layout() -> bool:
    return sys.implementation.name == "cpython" and _VERSION in _ENTRIES and _WORD == 8


def entries(frame: FrameType, count: int) -> list[int]:
    """The first ones: each an address, a tagged integer, or 0. It is safe for any entry of a live frame."""
    words = (ctypes.c_size_t * count).from_address(_record(frame) + _ENTRIES[_VERSION])[:]
    if _VERSION < (3, 14):
        return words
    return [word if word & _INTEGER == _INTEGER else word & ~_INTEGER for word in words]


def objects(found: list[int]) -> list[Any]:
    """What these entries hold. They must own it.

    That is so of a frame's variables, and of the part of its stack that the running instruction does not
    take.
    """
    addresses = [id(EMPTY) if not entry or entry & _INTEGER else entry for entry in found]
    array = (ctypes.c_size_t * len(found))(*addresses)
    held = (ctypes.py_object * len(found)).from_buffer(array)[:]
    if _VERSION < (3, 14):
        return held
    return [entry >> _TAG_BITS if entry & _INTEGER else each for entry, each in zip(found, held, strict=True)]


def is_inlined(caller: FrameType, callee: FrameType) -> bool:
    """Whether the interpreter went straight from one to the other, through no C code.

    If it did, the callee has taken over the call's operands, and their entries may be stale.
    """
    if _VERSION == (3, 10):
        return False
    if _VERSION == (3, 11):
        return not ctypes.c_bool.from_address(_record(callee) + _IS_ENTRY_IN_3_11).value
    return _word_at(_record(callee) + _PREVIOUS).value == _record(caller)


def set_counts(members: set[Any] | frozenset[Any]) -> tuple[int, int, int]:
    """How many buckets it has, how many are in use, and how many are or once were."""
    fields = _Set.from_address(id(members) + object.__basicsize__)
    return fields.mask + 1, fields.used, fields.fill


def set_table(members: set[Any] | frozenset[Any]) -> bytes:
    """What decides a set's future order, beside its members: where `pop` goes on, and each bucket's hash."""
    fields = _Set.from_address(id(members) + object.__basicsize__)
    buckets = (ctypes.c_ssize_t * (2 * (fields.mask + 1))).from_address(fields.table)[:]
    hashes = [each if key else None for key, each in zip(buckets[::2], buckets[1::2], strict=True)]
    return repr((fields.finger, hashes)).encode()


def _record(frame: FrameType) -> int:
    """Since Python 3.11, the frame object only points to the interpreter's own record."""
    return id(frame) if _VERSION == (3, 10) else _word_at(id(frame) + _AFTER_F_BACK).value
