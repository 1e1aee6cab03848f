"""Any plain value as a key, so that a search can tell whether it has met it before."""

from collections.abc import Hashable, Iterator
from copy import deepcopy
from types import BuiltinFunctionType, FunctionType
from typing import Any

_ATOMS = (int, float, complex, str, bytes, type(None), type, FunctionType, BuiltinFunctionType)


class Frozen:
    """A copy of a value. Two are equal only if their values have the same contents."""

    __slots__ = ("_hash", "_key", "value")

    def __init__(self, value: Any) -> None:
        self._key = key_of(value)
        self._hash = hash(self._key)
        self.value: Any = value if self._key is value else deepcopy(value)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Frozen) and self._key == other._key

    def __repr__(self) -> str:
        return repr(self.value)

    def __reduce__(self) -> tuple[type, tuple[Any]]:
        return Frozen, (self.value,)


def key_of(value: Any) -> Hashable:
    if isinstance(value, _ATOMS):
        return value
    kind = type(value)
    if kind in (tuple, list):
        return kind, *map(key_of, value)
    if kind in (set, frozenset):
        return kind, frozenset(map(key_of, value))
    if kind is dict:
        return kind, *map(key_of, value.items())
    recipe = value.__reduce_ex__(4)  # what a copy would be made from
    if isinstance(recipe, str):
        return recipe
    return kind, *(key_of(list(part) if isinstance(part, Iterator) else part) for part in recipe[1:])
