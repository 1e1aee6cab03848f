"""Lists the whole state of one object, for each kind of object whose whole state we know.

Every other kind is *opaque*. What `pickle` or `==` would use is not enough: both may leave things out.
"""

import array
import collections
import datetime
import decimal
import functools
import gc
import io
import itertools
import logging
import operator
import pathlib
import re
import struct
import sys
import types
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from shmcons.checker.fingerprint import frames
from shmcons.checker.fingerprint.frames import EMPTY
from shmcons.checker.fingerprint.libraries import is_compiled_library_function, is_library_class, package_of
from shmcons.checker.fingerprint.self_test import can_read_frames

ATOMS = frozenset([int, bool, float, complex, str, bytes, type(None), type(...)])

_HEAP_TYPE = 1 << 9
_WORD = struct.calcsize("P")

Reader = Callable[[Any], list[Any]]


class Opaque(Exception):
    """Some of a process's state is hidden. The text names it."""


def contents(value: Any) -> list[Any]:
    """Two objects of one class behave alike if their contents do."""
    kind: Any = type(value)
    return _reader(kind)(value)


def is_inert(value: Any) -> bool:
    """Whether nothing that a process can do to it ever comes back."""
    kind: Any = type(value)
    if value is sys.stdout or value is sys.stderr:
        return True
    if not is_library_class(kind) and package_of(kind) != "shmcons":
        return False  # a subclass may have anything
    if issubclass(kind, io.IOBase):
        return bool(value.closed or not value.readable())
    if package_of(kind) == "typing" or is_compiled_library_function(value):
        return not issubclass(kind, type)
    is_compiled_protocol = package_of(native_base(kind)) == "shmcons"
    return issubclass(kind, _INERT) or is_compiled_protocol


@functools.lru_cache(maxsize=1024)
def native_base(kind: Any) -> Any:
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


@functools.lru_cache(maxsize=1024)
def declared_fields(kind: Any) -> dict[str, Any]:
    """By name: the descriptors of what its Python classes list in `__slots__`."""
    inherited = native_base(kind).__mro__
    return _fields_of([cls for cls in kind.__mro__ if cls not in inherited])


def read_field(descriptor: Any, value: Any) -> Any:
    try:
        return descriptor.__get__(value)
    except AttributeError:
        return EMPTY


def _fields_of(classes: list[type]) -> dict[str, Any]:
    members = (pair for cls in classes for pair in vars(cls).items())
    return {name: member for name, member in members if isinstance(member, types.MemberDescriptorType)}


@functools.lru_cache(maxsize=1024)
def _reader(kind: Any) -> Reader:
    base = native_base(kind)
    native = _native_reader(base)
    fields, has_a_dict = list(declared_fields(kind).values()), bool(kind.__dictoffset__)
    if not (fields or has_a_dict):
        return native

    def read(value: Any) -> list[Any]:
        attributes = [object.__getattribute__(value, "__dict__")] if has_a_dict else []
        return [*attributes, *(read_field(each, value) for each in fields), *native(value)]

    return read


def _native_reader(base: Any) -> Reader:
    if base in _READERS:
        return _READERS[base]
    if base in (tuple, list):
        return lambda value: list(base.__iter__(value))
    if base in (set, frozenset):
        return functools.partial(_set, base)
    if base in (int, float, complex, str, bytes):
        return lambda value: list(base.__getnewargs__(value))
    if base in _WRAPPERS:
        return gc.get_referents
    if base in _WHOLE_IN_A_RECIPE:
        return functools.partial(_recipe, base)
    if base in _COPYING_ITERATORS:
        return lambda iterator: [*_recipe(base, iterator), *_containers_of(iterator)]
    if issubclass(base, BaseException) and base.__module__ == "builtins":
        return functools.partial(_exception, list(_fields_of(list(base.__mro__)).values()))
    if (numpy := sys.modules.get("numpy")) and issubclass(base, numpy.ndarray | numpy.number | numpy.bool_):
        return _array
    return _hidden


def _recipe(base: Any, value: Any) -> list[Any]:
    """What `pickle` would make a copy from."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # of copying what itertools makes
        try:
            recipe = base.__reduce__(value)
        except (TypeError, RuntimeError):
            return _hidden(value)
    return [*recipe[1:3], *(list(items or ()) for items in recipe[3:5])]


def _hidden(value: Any) -> list[Any]:
    raise Opaque(f"a {type(value).__name__}")


def _containers_of(iterator: Iterator[Any]) -> list[Any]:
    return [each for each in gc.get_referents(iterator) if isinstance(each, dict | set | frozenset)]


def _set(base: Any, members: Any) -> list[Any]:
    """Equal sets in one order may still differ in what `pop` gives, and in where the next member goes."""
    return [frames.set_table(members) if can_read_frames() else None, *base.__iter__(members)]


def _exception(fields: list[Any], error: BaseException) -> list[Any]:
    found = [error.args, error.__cause__, error.__context__, error.__traceback__]
    written = getattr(error, "characters_written", None) if isinstance(error, OSError) else None
    return [*found, written, *(read_field(each, error) for each in fields)]


def _array(array: Any) -> list[Any]:
    """A view shares its words with its base, and an array of objects holds only their addresses."""
    if array.base is not None or array.dtype.hasobject:
        return _hidden(array)
    return [repr(array.dtype), array.shape, array.strides, array.flags.writeable, array.tobytes()]


def _function(function: types.FunctionType) -> list[Any]:
    defaults = function.__defaults__, function.__kwdefaults__
    texts = function.__name__, function.__qualname__, function.__doc__
    return [function.__code__, id(function.__globals__), *defaults, function.__closure__, *texts]


def _builtin(function: types.BuiltinFunctionType) -> list[Any]:
    owner = function.__self__
    return [function.__qualname__, owner.__name__ if isinstance(owner, types.ModuleType) else owner]


def _repeat(repeater: Any) -> list[Any]:
    return [operator.length_hint(repeater, -1), *gc.get_referents(repeater)]


_DEQUE: Any = collections.deque
_ORDERED: Any = collections.OrderedDict
_READERS: dict[type, Reader] = {
    object: lambda _: [],
    dict: lambda mapping: [*dict.keys(mapping), *dict.values(mapping)],
    range: lambda span: [span.start, span.stop, span.step],
    slice: lambda span: [span.start, span.stop, span.step],
    bytearray: lambda data: [bytearray.hex(data)],
    property: lambda each: [each.fget, each.fset, each.fdel],
    staticmethod: lambda each: [each.__func__],
    classmethod: lambda each: [each.__func__],
    array.array: lambda data: [data.typecode, array.array.tobytes(data)],
    collections.deque: lambda items: [items.maxlen, *_DEQUE.__iter__(items)],
    collections.defaultdict: lambda each: [each.default_factory, *dict.keys(each), *dict.values(each)],
    collections.OrderedDict: lambda each: [*_ORDERED.items(each), *dict.keys(each)],
    datetime.timedelta: lambda span: [span.days, span.seconds, span.microseconds],
    decimal.Decimal: lambda number: [decimal.Decimal.__str__(number)],
    functools.partial: lambda call: [call.func, call.args, call.keywords],
    itertools.count: lambda counter: [repr(counter)],
    itertools.repeat: _repeat,
    struct.Struct: lambda packer: [packer.format],
    types.BuiltinFunctionType: _builtin,
    types.FunctionType: _function,
    types.MethodType: lambda method: [method.__func__, method.__self__],
    types.MethodWrapperType: lambda method: [method.__name__, method.__self__],
    types.SimpleNamespace: lambda _: [],
    types.TracebackType: lambda place: [place.tb_frame.f_code, place.tb_lineno, place.tb_next],
}
_VIEWS: list[Any] = [{0: 0}.keys(), {0: 0}.values(), {0: 0}.items()]
_WRAPPERS: list[type] = [types.CellType, super, types.MappingProxyType, *map(type, _VIEWS)]
"""They hold nothing but other objects."""
_SEQUENCES: list[Any] = [[], (), "", "é", b"", bytearray(), range(0), range(1 << 64)]
_WHOLE_IN_A_RECIPE: list[type] = [
    *(type(iter(each)) for each in _SEQUENCES), type(reversed([0])), type(iter(int, 1)),
    reversed, enumerate, zip, map, filter, operator.attrgetter, operator.itemgetter,
    itertools.chain, itertools.combinations, itertools.cycle, itertools.islice, itertools.permutations,
    itertools.product,
]  # fmt: skip
_COPYING_ITERATORS: list[type] = [
    type(iter({0})),
    *(type(iter(view)) for view in _VIEWS),
    *(type(reversed(view)) for view in _VIEWS),
]
"""Their recipe has a copy of what is left, and so hides which container they read."""
_INERT = (
    types.CodeType, types.MemberDescriptorType, types.GetSetDescriptorType, types.MethodDescriptorType,
    types.WrapperDescriptorType, types.ClassMethodDescriptorType, types.GenericAlias, types.UnionType,
    type(NotImplemented), type(vars(collections.namedtuple("Pair", "first"))["first"]),
    logging.Logger, logging.LoggerAdapter, pathlib.PurePath, re.Pattern,
    datetime.date, datetime.time, datetime.timezone,
)  # fmt: skip
