"""Turns any plain value into a hashable key, so that a search can tell whether it has met it before."""

from collections.abc import Hashable, Iterator
from copy import deepcopy
from types import BuiltinFunctionType, FunctionType
from typing import Any

_ATOMS = (int, float, complex, str, bytes, type(None), type, FunctionType, BuiltinFunctionType)


class CanonicalKey:
    """A copy of a value. Two are equal only if their values have the same contents and the same aliases."""

    __slots__ = ("_hash", "_is_from_afar", "_key", "_sentinels", "value")

    def __init__(self, value: Any, is_from_afar: bool = False) -> None:
        self._sentinels: dict[int, object] = {}
        self._key = _key_of(value, {}, self._sentinels)
        self._hash, self._is_from_afar = hash(self._key), is_from_afar
        self.value: Any = value
        if self._key is not value:
            self.value = self.copy()

    def copy(self) -> Any:
        """A copy that may be changed. A bare `object()` is nothing but its identity, and so keeps it."""
        return deepcopy(self.value, dict(self._sentinels))

    def matches(self, other: "CanonicalKey") -> bool:
        """Whether the values are `==`. It refuses if they may be unequal only because they were copied."""
        if self.value == other.value:
            return True
        has_lost_sentinels = self._sentinels and other._sentinels and other._is_from_afar
        if self == other or has_lost_sentinels:
            raise ValueError(
                f"cannot compare the result {other} with the spec's, since a copy of it is not equal to it; "
                "return None, a string, an enum or an object whose class has __eq__"
            )
        return False

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CanonicalKey) and (self._key is other._key or self._key == other._key)

    def __repr__(self) -> str:
        return repr(self.value)

    def __reduce__(self) -> tuple[type, tuple[Any, bool]]:
        return CanonicalKey, (self.value, True)


def _key_of(value: Any, met: dict[int, tuple[int, Any]], sentinels: dict[int, object]) -> Hashable:
    """`met` numbers the objects that can change, and keeps them alive."""
    kind = type(value)
    if kind is object:
        return sentinels.setdefault(id(value), value)
    if isinstance(value, _ATOMS):
        return value
    if id(value) in met:
        return None, met[id(value)][0]
    if kind not in (tuple, frozenset):
        met[id(value)] = len(met), value
    if kind in (set, frozenset):  # whose order must not show in the numbers
        return kind, frozenset(_key_of(each, dict(met), sentinels) for each in value)
    if kind in (tuple, list, dict):
        parts = value.items() if kind is dict else value
    else:
        getattr(value, "__dict__", None)  # an exception's is made at the first look, which changes its recipe
        recipe = value.__reduce_ex__(4)  # what a copy would be made from
        if isinstance(recipe, str):
            return recipe
        parts = [list(part) if isinstance(part, Iterator) else part for part in recipe[1:]]
    return kind, *(_key_of(part, met, sentinels) for part in parts)
