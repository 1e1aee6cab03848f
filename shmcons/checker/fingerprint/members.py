"""Reads and sets the named parts of an object: its attributes, or the variables of a module or a closure."""

import contextlib
from types import CellType, FunctionType, ModuleType
from typing import Any

from shmcons.checker.fingerprint.frames import EMPTY
from shmcons.checker.fingerprint.objects import declared_fields, read_field

_CACHES = ("_value2member_map_", "_inverted_", "dispatch_cache", "cache_token", "_clear_cache")
"""Where `enum` and `functools.singledispatch` keep what they have worked out."""
_METHODS = (FunctionType, staticmethod, classmethod)


class Variable:
    """One entry of a namespace, such as a global, as an object of its own."""

    def __init__(self, namespace: dict[str, Any], name: str) -> None:
        self.namespace, self.name = namespace, name


def members(holder: Any) -> dict[Any, Any]:
    """By name. A global or a closure's variable has one member, whose name is empty."""
    kind: Any = type(holder)
    if kind is Variable:
        return {"": holder.namespace.get(holder.name, EMPTY)}
    if kind is CellType:
        return {"": read_field(vars(CellType)["cell_contents"], holder)}
    if issubclass(kind, type | ModuleType):
        return {name: each for name, each in list(vars(holder).items()) if _is_declared(name, each)}
    found = {name: read_field(each, holder) for name, each in declared_fields(kind).items()}
    if kind is FunctionType:
        found["__defaults__"] = holder.__defaults__
    return found | {name: each for name, each in attributes(holder).items() if not is_a_cache(name)}


def attributes(holder: Any) -> dict[str, Any]:
    """Its `__dict__`, if it has one."""
    kind: Any = type(holder)
    found: dict[str, Any] = object.__getattribute__(holder, "__dict__") if kind.__dictoffset__ else {}
    return found


def is_a_cache(name: str) -> bool:
    return name in _CACHES


def assign(holder: Any, name: str, value: Any) -> None:
    """Set a member, or delete it if `value` is EMPTY. This goes past any `__setattr__`."""
    kind: Any = type(holder)
    if kind is Variable:
        _put(holder.namespace, holder.name, value)
    elif kind is CellType:
        _put_attribute(object, holder, "cell_contents", value)
    elif issubclass(kind, type):
        _put_attribute(type, holder, name, value)
    elif name == "__defaults__" or name in declared_fields(kind):
        _put_attribute(object, holder, name, value)
    else:
        _put(attributes(holder), name, value)


def _put(namespace: dict[str, Any], name: str, value: Any) -> None:
    if value is EMPTY:
        namespace.pop(name, None)
    else:
        namespace[name] = value


def _put_attribute(base: Any, holder: Any, name: str, value: Any) -> None:
    with contextlib.suppress(AttributeError):
        if value is EMPTY:
            base.__delattr__(holder, name)
        else:
            base.__setattr__(holder, name, value)


def _is_declared(name: str, member: Any) -> bool:
    """Whether it is not one of those that Python keeps in a class or a module for itself."""
    if not name.isidentifier() or name.startswith(("__annot", "_abc_")) or is_a_cache(name):
        return False
    return not name.endswith("__") or issubclass(type(member), _METHODS)
