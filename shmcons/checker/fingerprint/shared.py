"""Finds the objects that exist before a process starts, and that its code can reach.

They are `self`, its class, the globals that its code names, and all within those. A fingerprint gives each by
its identity alone, which is right as long as none of them changes. The package `isolation` sees to that.
"""

import builtins
import contextlib
import contextvars
import functools
import gc
import io
import pickle
import random
import sys
from collections import deque
from types import CellType, CodeType, FunctionType, GeneratorType, ModuleType
from typing import Any

from shmcons.algorithms.base import Algorithm
from shmcons.checker.fingerprint.bytecode import READS_EVERY_VARIABLE
from shmcons.checker.fingerprint.frames import EMPTY
from shmcons.checker.fingerprint.libraries import (
    is_immutable_class,
    is_library,
    is_library_class,
    library_of,
    package_of,
)
from shmcons.checker.fingerprint.members import Variable, attributes, is_a_cache, members
from shmcons.checker.fingerprint.mentions import mentions_of
from shmcons.checker.fingerprint.objects import ATOMS, Opaque, contents, is_inert, native_base

CACHED_FUNCTION: Any = type(functools.cache(id))

_MOST_OBJECTS = 100_000
_NOT_A_PROCESS = ("__init__", "holds", "invariant", "judge", "describe_word", "spec")
"""An algorithm's members that no process uses, unless its code names them. Judges often keep notes."""
_CONCURRENT_LIBRARIES = (
    "_thread",
    "threading",
    "_queue",
    "queue",
    "multiprocessing",
    "asyncio",
    "concurrent",
)

_ANY_ATTRIBUTE = frozenset(
    ["getattr", "setattr", "delattr", "vars", "__dict__", "__getattribute__", "attrgetter", "methodcaller"]
)
"""With these, code can use an attribute that it does not name."""
_ANY_OBJECT = frozenset(
    [
        "_getframe",
        "f_back",
        "f_globals",
        "gi_frame",
        "tb_frame",
        "__globals__",
        "__builtins__",
        "__subclasses__",
    ]
)
"""With these, and with the functions and modules below, it can reach any object at all."""
_REFLECTIVE_FUNCTIONS = (eval, exec, __import__)
REFLECTIVE_LIBRARIES = ("ctypes", "_ctypes", "gc", "importlib", "inspect")

# Ways to read a dead variable, or to act when nothing is called.
_READERS_OF_FRAMES = tuple(getattr(builtins, name) for name in READS_EVERY_VARIABLE)
_FINALISERS = ("weakref", "_weakref")


def shared_contents(value: Any) -> list[Any]:
    """What it holds beside its members. This is for noticing a change, so it may leave out a set's table."""
    kind: Any = type(value)
    base = native_base(kind)
    if kind in (Variable, CellType) or issubclass(kind, type | ModuleType):
        return []
    if base in (set, frozenset):
        return list(base.__iter__(value))
    if base is CACHED_FUNCTION:
        return cached_objects(value)
    if base in (io.StringIO, io.BytesIO):
        return [value.getvalue(), value.tell()]
    if base is contextvars.ContextVar:
        return [value.get(EMPTY)]
    if issubclass(kind, random.Random):
        return list(random.Random.getstate(value))
    if package_of(base) == "numpy":
        has_objects = getattr(getattr(value, "dtype", None), "hasobject", False)
        return list(value.flat) if has_objects else [_state_in_numpy(value)]
    return contents(value)[bool(kind.__dictoffset__) :]


def cached_objects(function: Any) -> list[Any]:
    """The arguments and results that a `functools.cache` holds."""
    own = id(function.__wrapped__), id(vars(function))
    held = [each for each in gc.get_referents(function) if id(each) not in own and not isinstance(each, type)]
    table = next(each for each in reversed(held) if type(each) is dict)
    if function.cache_info().maxsize is None:
        return [*table, *table.values()]
    return [each for each in held if each is not table]  # with a bound, the table is only an index


def _state_in_numpy(value: Any) -> bytes:
    try:
        return pickle.dumps(value)
    except (TypeError, pickle.PicklingError):
        return _hidden(value)


def _hidden(value: Any) -> bytes:
    raise Opaque(f"a {type(value).__name__}")


class SharedObjects:
    def __init__(self, roots: dict[str, object]) -> None:
        self.names: dict[int, str] = {}
        """By identity: what a user would call each object."""
        self.holders: list[Any] = []
        """Those that could change."""
        self.words: set[str] = set()
        self.first_lines: dict[str, tuple[str, int]] = {}
        """The file and the line at which the user's code first names each word or variable."""
        self.codes: set[int] = set()
        """The identities of the user's code."""
        self.libraries: set[str] = set()
        """The modules whose functions, classes or objects it can reach."""
        self.unshareable: list[tuple[str, str]] = []
        """The name and the kind of each object that cannot be used without being changed."""
        self.unknown: str | None = None
        """Something that may change without our noticing."""
        self.obstacle: str | None = None
        """Something that no fingerprint could show."""
        self.reads_steps = self.compares_identities = False
        self._kept: list[Any] = []
        self._unvisited: deque[tuple[Any, str]] = deque()
        self._unnamed: list[tuple[Any, str, Any]] = []  # a holder, and a member that no code has named yet
        self._variables: set[tuple[int, str]] = set()
        self._namespaces: dict[int, dict[str, Any]] = {}
        self._reaches_any_global = False
        for name, root in roots.items():
            self.add(root, name)

    def add(self, value: Any, name: str) -> None:
        """With all that it reaches."""
        self._unvisited.append((value, name))
        while self._unvisited and len(self.names) <= _MOST_OBJECTS:
            self._visit(*self._unvisited.popleft())
            if not self._unvisited:
                self._follow_words()
        if self._unvisited:
            self._give_up(f"more than {_MOST_OBJECTS:,} shared objects")
        if "__del__" in self.words or "f_locals" in self.words:
            self.obstacle = "what __del__ or f_locals does"
        if sys.version_info < (3, 11) and {id(functools.reduce), id(functools.partial)} <= self.names.keys():
            self.obstacle = "a partial of reduce"  # on the stack, that looks just like a call of its function

    def is_constant(self, value: Any) -> bool:
        """Whether a fingerprint may give it by its identity, although the user's code does not reach it."""
        kind = type(value)
        if issubclass(kind, type):
            return is_library_class(value)
        return is_library(vars(value)) if issubclass(kind, ModuleType) else is_inert(value)

    def has_read(self, code: CodeType, namespace: dict[str, Any]) -> bool:
        """Whether we have all the globals that this code can use."""
        return id(code) in self.codes or is_library(namespace)

    def first_line(self, name: str) -> tuple[str, int] | None:
        """Where the user's code names the last part of a dotted name, if it does."""
        return self.first_lines.get(name.rpartition(".")[2])

    def _give_up(self, what: str) -> None:
        self.unknown = self.unknown or what
        self.obstacle = self.obstacle or what

    def _follow_words(self) -> None:
        if prying := _ANY_OBJECT & self.words:
            self._pry(min(prying))
        if self._reaches_any_global:
            for namespace in list(self._namespaces.values()):
                module = sys.modules.get(namespace.get("__name__", ""))  # which would show a new global
                if module is not None and id(module) not in self.names:
                    self._unvisited.append((module, module.__name__))
                for name in [name for name in namespace if name.isidentifier() and not name.endswith("__")]:
                    self._add_variable(namespace, name)
        waiting, self._unnamed = self._unnamed, []
        for holder, key, member in waiting:
            if key in self.words or self._may_compute(holder, key):
                self._unvisited.append((member, self.name_of(holder, key)))
            else:
                self._unnamed.append((holder, key, member))

    def _may_compute(self, holder: Any, key: str) -> bool:
        """Whether the code may get at this member by a name that it computes."""
        if key in _NOT_A_PROCESS or (isinstance(holder, ModuleType) and is_library(vars(holder))):
            return False
        is_a_method = isinstance(holder, type) and (key.endswith("__") or "perform" in self.words)
        return is_a_method or key == "process" or not _ANY_ATTRIBUTE.isdisjoint(self.words)

    def name_of(self, holder: Any, key: str) -> str:
        own = holder.__name__ if isinstance(holder, type | ModuleType) else self.names[id(holder)]
        return f"{own}.{key}" if key else own

    def _pry(self, means: str) -> None:
        """The user's own globals are the likeliest to be changed that way, and then we can name them."""
        self._reaches_any_global = True
        self._give_up(f"what {means} reaches")

    def _visit(self, value: Any, name: str) -> None:
        kind: Any = type(value)
        if kind in ATOMS or value is EMPTY or id(value) in self.names:
            return
        self.names[id(value)] = name
        self._kept.append(value)
        self._note_library(value, name)
        if issubclass(kind, type):
            self._visit_class(value)
        elif issubclass(kind, ModuleType):
            self.holders.append(value)
            self._unnamed += [(value, key, member) for key, member in members(value).items()]
        elif _is_unshareable(kind):
            self.unshareable.append((name, f"{kind.__module__.lstrip('_')}.{kind.__name__}"))
        elif not (value is sys.modules or is_inert(value)):
            self._visit_object(value, name)

    def _note_library(self, value: Any, name: str) -> None:
        library = library_of(value) or ""
        self.libraries.add(library)
        is_reflective = value is sys.modules or any(value is each for each in _REFLECTIVE_FUNCTIONS)
        if is_reflective or library.partition(".")[0] in REFLECTIVE_LIBRARIES:
            self._pry(name)
        elif value is globals:
            self._reaches_any_global = True
        elif library in _FINALISERS or any(value is each for each in _READERS_OF_FRAMES):
            self.obstacle = f"what {name} does"

    def _visit_class(self, cls: type) -> None:
        if is_immutable_class(cls):
            return
        self.holders.append(cls)
        self._unvisited += [(each, each.__name__) for each in (type(cls), *cls.__bases__)]
        if issubclass(cls, Algorithm):
            self._unnamed += [(cls, key, member) for key, member in members(cls).items()]
        elif not is_library_class(cls):
            self._unvisited += [(member, self.name_of(cls, key)) for key, member in members(cls).items()]
            self.words.update(vars(cls).keys() & {"__del__"})

    def _visit_object(self, value: Any, name: str) -> None:
        kind: Any = type(value)
        try:
            within = shared_contents(value)
        except Opaque as opaque:
            self._give_up(f"{name}, which is {opaque}")
            within = []
        if kind not in (tuple, frozenset):
            self.holders.append(value)
        self._unvisited.append((kind, kind.__name__))
        if kind is FunctionType:
            within = self._visit_function(value)
        self._unvisited += [(each, name) for each in within]
        for key, member in members(value).items():
            if isinstance(value, Algorithm):
                self._unnamed.append((value, key, member))
            elif not (kind is functools.cached_property and key == "lock"):
                self._unvisited.append((member, self.name_of(value, key)))
        if kind.__dictoffset__:  # a process may hold `vars(self)`
            self.names.setdefault(id(attributes(value)), name)

    def _visit_function(self, function: FunctionType) -> list[Any]:
        """Gives what is left to visit."""
        code, namespace = function.__code__, function.__globals__
        positional = code.co_varnames[: code.co_argcount]
        named = [
            *zip(code.co_freevars, function.__closure__ or (), strict=True),
            *zip(reversed(positional), reversed(function.__defaults__ or ()), strict=False),
            *(function.__kwdefaults__ or {}).items(),
        ]
        self._unvisited += [(each, name) for name, each in named if not is_a_cache(name)]
        if not is_library(namespace):
            self._read(code, namespace)
        elif str(namespace.get("__name__")).startswith("shmcons."):  # an example's code uses `self` too
            self.words |= mentions_of(code).words - _ANY_OBJECT
        return [function.__kwdefaults__]

    def _read(self, code: CodeType, namespace: dict[str, Any]) -> None:
        found = mentions_of(code)
        self._kept.append(found)
        self._namespaces[id(namespace)] = namespace
        self.codes.update(map(id, found.codes))
        self.words |= found.words
        for word, line in found.first_lines.items():
            self.first_lines.setdefault(word, (code.co_filename, line))
        self.reads_steps |= found.reads_steps
        self.compares_identities |= found.compares_identities
        for name in sorted(found.globals - {"__spec__", "__builtins__"}):
            self._add_variable(namespace, name)
            if name not in namespace and name not in READS_EVERY_VARIABLE:
                self._add_variable(vars(builtins), name)
        for name, wanted, level in found.imports:
            with contextlib.suppress(ImportError):  # then the process meets that error too
                module = __import__(name, namespace, None, wanted, level)
                self._unvisited.append((module, name))

    def _add_variable(self, namespace: dict[str, Any], name: str) -> None:
        if (id(namespace), name) not in self._variables:
            self._variables.add((id(namespace), name))
            self._unvisited.append((Variable(namespace, name), name))


def _is_unshareable(kind: type) -> bool:
    homes = (package_of(base) for base in kind.__mro__ if is_library_class(base))
    return kind is GeneratorType or any(home in _CONCURRENT_LIBRARIES for home in homes)
