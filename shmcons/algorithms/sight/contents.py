"""What one object holds. An object is known by its kind and by the objects within it, or not at all."""

import functools
import gc
import io
import itertools
import logging
import struct
import sys
import types
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from shmcons.algorithms.sight.slots import EMPTY

ATOMS = frozenset([int, bool, float, complex, str, bytes, type(None), type(...)])

_HEAP_TYPE = 1 << 9
_WORD = struct.calcsize("P")

Unpacker = Callable[[Any], list[Any]]


class Unseen(Exception):
    """Some of a process's state is hidden. The text names it."""


def contents(value: Any) -> list[Any]:
    kind: Any = type(value)
    return _reader(kind)(value)


def is_inert(value: Any) -> bool:
    """Whether nothing that a process can do to it ever comes back."""
    if isinstance(value, io.IOBase):
        return value in (sys.stdout, sys.stderr) or value.closed or not value.readable()
    kind: Any = type(value)
    is_compiled_protocol = _native_base(kind).__module__.startswith("shmcons.")
    return isinstance(value, _INERT) or is_compiled_protocol


@functools.lru_cache(maxsize=1024)
def _reader(kind: Any) -> Unpacker:
    base = _native_base(kind)
    native = _native_reader(base)
    if base is kind or base is type:  # a class has all its attributes listed, whatever its metaclass
        return native
    # A class's own __reduce__ or __eq__ may leave things out, so we take every attribute.
    slots = [
        member
        for cls in kind.__mro__
        if cls not in base.__mro__
        for member in vars(cls).values()
        if isinstance(member, types.MemberDescriptorType)
    ]

    def read(value: Any) -> list[Any]:
        attributes = [object.__getattribute__(value, "__dict__")] if kind.__dictoffset__ else []
        return [*attributes, *(_slot(member, value) for member in slots), *native(value)]

    return read


@functools.lru_cache(maxsize=1024)
def _native_base(kind: Any) -> Any:
    """The nearest class that has fields of its own in C."""
    while (base := kind.__base__) is not None and kind.__flags__ & _HEAP_TYPE:
        fields = (kind.__dictoffset__ != base.__dictoffset__) + (
            kind.__weakrefoffset__ > base.__weakrefoffset__
        )
        if "__slots__" in vars(kind):
            fields += sum(isinstance(each, types.MemberDescriptorType) for each in vars(kind).values())
        if kind.__basicsize__ > base.__basicsize__ + _WORD * fields or kind.__itemsize__ != base.__itemsize__:
            break
        kind = base
    return kind


def _native_reader(base: Any) -> Unpacker:
    if base in _READERS:
        return _READERS[base]
    if base in (tuple, list, set, frozenset):  # a set in its order, which a loop over it can tell
        return lambda value: list(base.__iter__(value))
    if base in (int, float, complex, str, bytes):
        return lambda value: list(base.__getnewargs__(value))
    if base in _WRAPPERS:
        return gc.get_referents
    if issubclass(base, BaseException):
        return lambda error: [*_recipe(base, error), error.__cause__, error.__context__]
    if base in _COPYING_ITERATORS:
        return lambda iterator: [*_recipe(base, iterator), *_containers_of(iterator)]
    if base.__module__ == "numpy":
        return lambda array: _recipe(base, array) if getattr(array, "base", None) is None else _hidden(array)
    if base.__module__ in sys.stdlib_module_names and base.__reduce__ is not object.__reduce__:
        return lambda value: _recipe(base, value)
    if base.__module__ == "_random":
        return lambda generator: [base.getstate(generator)]
    return _hidden


def _recipe(base: Any, value: Any) -> list[Any]:
    """What `pickle` would make a copy from."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # of copying what itertools makes
        try:
            recipe = base.__reduce__(value)
        except (TypeError, RuntimeError):
            return _hidden(value)
    if isinstance(recipe, str):
        return [recipe]
    return [*recipe[1:3], *(list(items or ()) for items in recipe[3:5])]


def _hidden(value: Any) -> list[Any]:
    raise Unseen(f"a {type(value).__name__}")


def _containers_of(iterator: Iterator[Any]) -> list[Any]:
    return [each for each in gc.get_referents(iterator) if isinstance(each, dict | set | frozenset)]


def _slot(member: Any, value: Any) -> Any:
    try:
        return member.__get__(value)
    except AttributeError:
        return EMPTY


def _function(function: types.FunctionType) -> list[Any]:
    defaults = function.__defaults__, function.__kwdefaults__
    return [function.__code__, id(function.__globals__), *defaults, function.__closure__, vars(function)]


def _builtin(function: types.BuiltinFunctionType) -> list[Any]:
    owner = function.__self__
    return [function.__qualname__, owner.__name__ if isinstance(owner, types.ModuleType) else owner]


def _class(cls: type) -> list[Any]:
    """Without what Python keeps there for itself."""
    members = [
        (name, member)
        for name, member in vars(cls).items()
        if not name.startswith(("__annot", "_abc_"))
        and not (
            name.endswith("__") and not isinstance(member, types.FunctionType | staticmethod | classmethod)
        )
    ]
    return [*cls.__bases__, *itertools.chain.from_iterable(members)]


def _module(module: types.ModuleType) -> list[Any]:
    members = [pair for pair in vars(module).items() if pair[0].isidentifier() and not pair[0].endswith("__")]
    return list(itertools.chain.from_iterable(members))


_READERS: dict[type, Unpacker] = {
    object: lambda _: [],
    dict: lambda mapping: [*dict.keys(mapping), *dict.values(mapping)],
    range: lambda span: [span.start, span.stop, span.step],
    type: _class,
    types.ModuleType: _module,
    types.FunctionType: _function,
    types.BuiltinFunctionType: _builtin,
    types.MethodType: lambda method: [method.__func__, method.__self__],
    types.MethodWrapperType: lambda method: [method.__name__, method.__self__],
    types.TracebackType: lambda _: [],
    itertools.count: lambda counter: [repr(counter)],
    itertools.repeat: lambda repeater: [repr(repeater), *gc.get_referents(repeater)],
}
_VIEWS: list[Any] = [{0: 0}.keys(), {0: 0}.values(), {0: 0}.items()]
_WRAPPERS: list[type] = [
    types.CellType, staticmethod, classmethod, property, super, types.MappingProxyType,
    type(functools.cache(id)), *map(type, _VIEWS),
]  # fmt: skip
"""They hold nothing but other objects."""
_COPYING_ITERATORS: list[type] = [
    type(iter({0})),
    *(type(iter(view)) for view in _VIEWS),
    *(type(reversed(view)) for view in _VIEWS),
]
"""Their recipe has a copy of what is left, and so hides which container they read."""
_INERT = (
    types.CodeType, types.MemberDescriptorType, types.GetSetDescriptorType, types.MethodDescriptorType,
    types.WrapperDescriptorType, types.ClassMethodDescriptorType, types.GenericAlias, types.UnionType,
    logging.Logger,
)  # fmt: skip
