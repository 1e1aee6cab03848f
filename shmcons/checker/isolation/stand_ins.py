"""Objects that take the place of `time.sleep`, and of forbidden functions in C, while a replay runs."""

import functools
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from types import BuiltinFunctionType, FunctionType
from typing import Any

from shmcons.checker.fingerprint.objects import Opaque
from shmcons.checker.fingerprint.shared import shared_contents
from shmcons.checker.isolation.outside import objection_to_builtin

replaying = threading.local()
"""Its `is_on` is true in a thread that is within a replay."""


class StandIn:
    """Makes the call from Python. No hook is told when C code calls C code, as `iter(time.time, 0)` does."""

    __slots__ = ("function",)

    def __init__(self, function: Callable[..., object]) -> None:
        self.function = function

    def __call__(self, *arguments: Any, **keywords: Any) -> object:
        return self.function(*arguments, **keywords)


class NoSleep(StandIn):
    """Takes no time in a replay. Other threads still sleep."""

    __slots__ = ()

    def __call__(self, seconds: float) -> None:
        if not getattr(replaying, "is_on", False) or not seconds >= 0:  # a bad argument raises as it would
            self.function(seconds)


def unwrap(value: Any) -> Any:
    return value.function if issubclass(type(value), StandIn) else value


def _is_sleep(value: Any) -> bool:
    if type(value) is BuiltinFunctionType:
        return (value.__self__, value.__name__) == (time, "sleep")
    return value is time.sleep and type(value) is not NoSleep


def _is_forbidden(value: Any) -> bool:
    return type(value) is BuiltinFunctionType and not _is_sleep(value) and bool(objection_to_builtin(value))


def with_stand_ins(value: Any) -> Any:
    """The same object, unless it needs a stand-in, or is a tuple or a partial that has one which does."""
    kind = type(value)
    if _is_sleep(value):
        return NoSleep(value)
    if _is_forbidden(value):
        return StandIn(value)
    if kind is functools.partial and (function := with_stand_ins(value.func)) is not value.func:
        return functools.partial(function, *value.args, **value.keywords)
    if kind is tuple and any(with_stand_ins(each) is not each for each in value):
        return tuple(map(with_stand_ins, value))
    return value


def unwatched_functions(holder: Any) -> list[Any]:
    """The forbidden functions that it holds other than as members, such as a list's items."""
    if type(holder) is FunctionType:  # its defaults are members too
        return []
    try:
        return list(_forbidden_among(shared_contents(holder)))
    except Opaque:  # which keeps a search from passing anyway
        return []


def _forbidden_among(values: Iterable[Any]) -> Iterator[Any]:
    for each in values:
        if type(each) in (tuple, frozenset):
            yield from _forbidden_among(each)
        elif _is_forbidden(each):
            yield each
