"""The objects that exist before a process starts: `self`, its class, and the globals that its code names.

A process should leave them alone, so a picture names each by its identity and looks no further. But we do not
take that on trust. They are watched, and one that is seen to change is part of every picture from then on.

The standard library, NumPy, SciPy and this package are not followed into their own globals.
"""

import builtins
import dis
import functools
import gc
import operator
import os
import sys
from collections import deque
from collections.abc import Iterator
from itertools import chain
from types import CellType, CodeType, FunctionType, GeneratorType, MethodType, ModuleType
from typing import Any

from shmcons.algorithms.base import Algorithm
from shmcons.algorithms.places import current_place
from shmcons.algorithms.sight.bytecode import READS_EVERY_VARIABLE, reads_steps
from shmcons.algorithms.sight.contents import ATOMS, Unseen, contents, is_inert
from shmcons.algorithms.sight.slots import EMPTY

_MOST_OBJECTS = 100_000
_PACKAGE = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
_STANDARD_LIBRARY = os.path.dirname(os.__file__)
_TRUSTED_PACKAGES = ("numpy", "scipy")
_HEAP_TYPE, _IMMUTABLE_TYPE = 1 << 9, 1 << 8
_UNCHANGING = (tuple, frozenset, range, MethodType, staticmethod, classmethod, property)
_JUDGES = ("holds", "invariant", "judge")
"""These often note what they see. No process reaches their notes, unless its code names them."""

# Ways to reach state that no variable names, or to act when nothing is called.
_PRYING_FUNCTIONS = {
    id(getattr(builtins, name)): name
    for name in (*READS_EVERY_VARIABLE, "eval", "exec", "globals", "__import__")
}
_PRYING_NAMES = frozenset(
    ["_getframe", "f_locals", "f_globals", "f_back", "gi_frame", "tb_frame", "__globals__", "__del__"]
)
_PRYING_MODULES = ("ctypes", "gc", "importlib", "inspect", "weakref", "_weakref")


class Global:
    """A global variable, as an object that can be watched."""

    def __init__(self, namespace: dict[str, Any], name: str) -> None:
        self.namespace, self.name = namespace, name


def shared_contents(value: Any) -> list[Any]:
    return [value.namespace.get(value.name, EMPTY)] if type(value) is Global else contents(value)


class Shared:
    """Raises Unseen if some of it cannot be watched."""

    def __init__(self, algorithm: object) -> None:
        self.names: dict[int, str] = {}
        """By identity: what a user would call each object."""
        self.changing: list[Any] = []
        self.first_change: str | None = None
        """What a process was first seen to change, and where."""
        self.epoch = 0
        """Pictures leave out what has not changed, so they are comparable only while that is the same."""
        self.counts_steps = False
        """Whether the code may read `port.steps`."""
        self._kept: list[Any] = []
        self._watched: list[Any] = []
        self._codes: set[int] = set()
        self._words: set[str] = set()
        self._modules: list[ModuleType] = []
        self._judges: list[tuple[Any, str]] = []
        self._globals: dict[tuple[int, str], Global] = {}
        self._unvisited: deque[tuple[Any, str]] = deque([(algorithm, "self")])
        self._find_all()
        self._watch()

    def is_library(self, namespace: dict[str, Any]) -> bool:
        """Given a module's globals."""
        package, file = str(namespace.get("__name__")).partition(".")[0], namespace.get("__file__")
        if package in sys.stdlib_module_names:  # a user's file may have such a name too
            return not isinstance(file, str) or file.startswith(_STANDARD_LIBRARY)
        return package in _TRUSTED_PACKAGES or (isinstance(file, str) and file.startswith(_PACKAGE + os.sep))

    def is_constant(self, value: Any) -> bool:
        if isinstance(value, type):
            if not value.__flags__ & _HEAP_TYPE or value.__flags__ & _IMMUTABLE_TYPE:
                return True
            home = getattr(sys.modules.get(value.__module__), "__dict__", {})
            return home.get(value.__name__) is value and self.is_library(home)
        return self.is_library(vars(value)) if isinstance(value, ModuleType) else is_inert(value)

    def has_read(self, code: CodeType, namespace: dict[str, Any]) -> bool:
        """Whether the globals that this code can change are being watched."""
        return id(code) in self._codes or self.is_library(namespace)

    def accept_changes(self) -> None:
        """Before a replay. What has changed since the last one is not a process's doing."""
        if not self._is_as_it_was():
            self.epoch += 1
            for changed in self._find_changed():
                self._unvisited += [(each, self.names[id(changed)]) for each in shared_contents(changed)]
            self._find_all()
            self._watch()

    def notice_changes(self, has_ended: bool = False) -> None:
        if not self._is_as_it_was():
            self.epoch += 1
            self.changing += self._find_changed()
            if self.changing and self.first_change is None:
                place = None if has_ended else current_place()
                where = f"{place.file}, line {place.line}" if place else "it returns"
                self.first_change = f"{self._name_change(self.changing[0])} before {where}"
            changing = set(map(id, self.changing))
            self._watched = [each for each in self._watched if id(each) not in changing]
            self._watch()

    def _name_change(self, value: Any) -> str:
        name, before = self.names[id(value)], self._held[id(value)]
        if type(value) is not dict or name != "self":
            return name
        held = dict(zip(before, before[len(before) // 2 :], strict=False))
        keys = (key for key, member in value.items() if not self._is_same(member, held.get(key, EMPTY)))
        return next((f"self.{key}" for key in keys), name)

    def _find_changed(self) -> list[Any]:
        return [each for each in self._watched if self._has_changed(each)]

    def _has_changed(self, value: Any) -> bool:
        return not self._are_same(shared_contents(value), self._held[id(value)])

    def _are_same(self, now: list[Any], before: list[Any]) -> bool:
        return len(now) == len(before) and all(map(self._is_same, now, before))

    def _is_same(self, now: Any, before: Any) -> bool:
        if now is before or type(now) is not type(before) or id(before) in self.names:
            return now is before
        if type(now) in (tuple, list, dict):  # which `contents` has only just made
            return self._are_same(contents(now), contents(before))
        return type(now) in ATOMS and repr(now) == repr(before)

    def _find_all(self) -> None:
        while self._unvisited:
            while self._unvisited:
                self._visit(*self._unvisited.popleft())
            for module in self._modules:  # of a library, only what the code may name
                for name in self._words & vars(module).keys():
                    self._add_global(vars(module), name)
            self._unvisited += [each for each in self._judges if each[1] in self._words]
            self._judges = [each for each in self._judges if each[1] not in self._words]
        if prying := _PRYING_NAMES & self._words:
            raise Unseen(f"what {min(prying)} does")
        if "random" in self._words and any(module.__name__ == "numpy" for module in self._modules):
            raise Unseen("the state of numpy.random")
        if sys.version_info < (3, 11) and {id(functools.reduce), id(functools.partial)} <= self.names.keys():
            raise Unseen("a partial of reduce")  # on the stack, that looks just like a call of its function

    def _visit(self, value: Any, name: str) -> None:
        if type(value) in ATOMS or id(value) in self.names:
            return
        self.names[id(value)] = name
        self._kept.append(value)
        if len(self.names) > _MOST_OBJECTS:
            raise Unseen(f"more than {_MOST_OBJECTS:,} shared objects")
        home = value.__name__ if isinstance(value, ModuleType) else _home_of(value)
        if id(value) in _PRYING_FUNCTIONS or home in _PRYING_MODULES or value is sys.modules:
            raise Unseen(f"what {name} does")
        if self.is_constant(value):
            self._modules += [value] if isinstance(value, ModuleType) else []
            return
        if isinstance(value, GeneratorType):
            raise Unseen(f"the generator {name}")
        try:
            within = shared_contents(value)
        except Unseen as unseen:
            raise Unseen(f"{name}, which is {unseen}") from None
        if type(value) not in _UNCHANGING:
            self._watched.append(value)
        if isinstance(value, FunctionType) and not self.is_library(value.__globals__):
            self._read(value.__code__, value.__globals__)
        if isinstance(value, type) and issubclass(value, Algorithm):
            judges = [(vars(value)[each], each) for each in _JUDGES if each in vars(value)]
            self._judges += judges
            for judge, _ in judges:
                del within[[each is judge for each in within].index(True)]
        labels = _labels(value, name)
        self._unvisited += [(each, labels.get(id(each), name)) for each in (type(value), *within)]
        if isinstance(value, type):
            self._words.update(vars(value).keys() & _PRYING_NAMES)

    def _read(self, code: CodeType, namespace: dict[str, Any]) -> None:
        self._codes.add(id(code))
        self._words.update(code.co_names, (each for each in code.co_consts if isinstance(each, str)))
        self.counts_steps |= reads_steps(code)
        for instruction in dis.get_instructions(code):
            kind, name = instruction.opname, instruction.argval
            if kind.endswith(("_GLOBAL", "_NAME")) and kind != "IMPORT_NAME" and name.isidentifier():
                self._add_global(namespace, name)
                if name not in namespace and name not in READS_EVERY_VARIABLE:
                    self._add_global(vars(builtins), name)
            elif kind == "IMPORT_NAME":
                if name not in sys.modules:
                    raise Unseen(f"the module {name}, which is imported late")
                self._unvisited += [(sys.modules[each], each) for each in (name, name.partition(".")[0])]
        for each in code.co_consts:
            if isinstance(each, CodeType):
                self._read(each, namespace)

    def _add_global(self, namespace: dict[str, Any], name: str) -> None:
        if (id(namespace), name) not in self._globals and name != "__spec__":
            variable = self._globals[id(namespace), name] = Global(namespace, name)
            self.names[id(variable)] = name
            self._watched.append(variable)
            self._unvisited.append((namespace.get(name), name))

    def _watch(self) -> None:
        """Sort the watched objects by the quickest way to list what they hold, and note what that is now."""
        self._held = {id(each): shared_contents(each) for each in self._watched}
        self._views: list[Any] = []
        self._referrers: list[Any] = []
        self._others: list[Any] = []
        variables = [each for each in self._watched if type(each) is Global]
        self._namespaces = [each.namespace for each in variables]
        self._variables = [each.name for each in variables]
        for each in self._watched:
            if type(each) is dict or isinstance(each, type | ModuleType):
                mapping = each if type(each) is dict else vars(each)
                self._views += [mapping.keys(), mapping.values()]
            elif type(each) in (list, set):
                self._views.append(each)
            elif type(each) in (CellType, FunctionType) or _has_only_a_dict(each, self._held[id(each)]):
                self._referrers.append(each)
            elif type(each) is not Global:
                self._others.append(each)
        self._lengths, self._objects = list(map(len, self._views)), list(self._list_objects())

    def _list_objects(self) -> Iterator[Any]:
        variables = map(dict.get, self._namespaces, self._variables)
        return chain(chain.from_iterable(self._views), variables, gc.get_referents(*self._referrers))

    def _is_as_it_was(self) -> bool:
        now = list(self._list_objects())
        return (
            len(now) == len(self._objects)
            and all(map(operator.is_, now, self._objects))
            and list(map(len, self._views)) == self._lengths
            and not any(map(self._has_changed, self._others))
        )


def _has_only_a_dict(value: Any, within: list[Any]) -> bool:
    return len(within) == 1 and within[0] is getattr(value, "__dict__", None)


def _home_of(value: Any) -> str | None:
    is_defined = isinstance(value, type | FunctionType | type(len))
    return getattr(value, "__module__", None) if is_defined else None


def _labels(value: Any, name: str) -> dict[int, str]:
    """The names of what is within an object, where it has names of its own."""
    if isinstance(value, FunctionType):
        return dict(zip(map(id, value.__closure__ or ()), value.__code__.co_freevars, strict=True))
    if isinstance(value, type):
        return {id(member): f"{value.__name__}.{key}" for key, member in vars(value).items()}
    if type(value) is dict and name == "self":
        return {id(member): f"self.{key}" for key, member in value.items()}
    return {}
