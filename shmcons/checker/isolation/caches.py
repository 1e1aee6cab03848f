"""Tells caching an immutable result, which no process can notice, from any other change."""

import functools
import numbers
from types import FunctionType, ModuleType
from typing import Any

from shmcons.checker.fingerprint.frames import EMPTY
from shmcons.checker.fingerprint.libraries import is_library, library_of
from shmcons.checker.fingerprint.members import attributes, members
from shmcons.checker.fingerprint.objects import ATOMS, is_inert
from shmcons.checker.fingerprint.shared import CACHED_FUNCTION, SharedObjects, cached_objects
from shmcons.checker.isolation.snapshot import Change


def only_caches(change: Change, shared: SharedObjects) -> bool:
    holder, key, before, now = change
    if key is None:
        is_a_cache = type(holder) is CACHED_FUNCTION
        return is_a_cache and all(_is_immutable(each, shared) for each in cached_objects(holder))
    if before is not EMPTY:
        return False
    if isinstance(holder, ModuleType):  # which may import its members when they are first used
        is_code = isinstance(now, ModuleType | type | FunctionType)
        return is_library(vars(holder)) and is_code and library_of(now) is not None
    return is_a_cached_property(change) and _is_immutable(now, shared)


def is_a_cached_property(change: Change) -> bool:
    members_of_class = (vars(cls).get(change.key or "") for cls in type(change.holder).__mro__)
    return any(isinstance(each, functools.cached_property) for each in members_of_class)


def _is_immutable(value: Any, shared: SharedObjects) -> bool:
    """Or shared already, so that a change to it would be noticed."""
    kind: Any = type(value)
    if kind in ATOMS or kind in (object, range) or id(value) in shared.names or is_inert(value):
        return True
    if issubclass(kind, tuple | frozenset) and not attributes(value):
        return all(_is_immutable(each, shared) for each in value)
    if getattr(getattr(kind, "__dataclass_params__", None), "frozen", False):
        return all(_is_immutable(each, shared) for each in members(value).values())
    return issubclass(kind, numbers.Number) and library_of(value) is not None
