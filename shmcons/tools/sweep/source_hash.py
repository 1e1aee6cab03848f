"""A hash of the user's code behind a row, so that a sweep reuses no row of code that has changed since.

It covers the files of the user's modules and of all that those import. A script or a notebook has no such
file, and a class may be changed after its import, so it also covers the code and the values that the classes
can reach. Python, installed libraries and shmcons itself count by name alone.
"""

import ast
import dis
import hashlib
import sys
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import suppress
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from shmcons.algorithms.reading import codes_in

_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
_CACHES_AND_POSITIONS = {"__slotnames__", "_abc_impl", "__firstlineno__"}


def source_hash(classes: Sequence[Any]) -> str:
    """Of some algorithms and schedules, or instances or partials of them. It is empty if all are built in."""
    packages = {_package(getattr(each, "func", each).__module__) for each in classes} - {"shmcons"}
    if not packages and all(isinstance(each, type) for each in classes):
        return ""
    description = "\0".join(_Describer(packages).value(list(classes)))
    digest = hashlib.sha256(description.encode(errors="backslashreplace")).hexdigest()
    return f"sha256:{digest[:16]}"  # with its prefix, no spreadsheet takes it for a number


class _Describer:
    """Turns objects into text that is the same in every process, for as long as their source is."""

    def __init__(self, own_packages: set[str]) -> None:
        self.own_packages = own_packages  # the user's, even if they are installed
        self.seen: dict[int, tuple[int, object]] = {}  # it keeps each object alive, so that no id is reused
        self.modules: set[str] = set()

    def copy(self) -> "_Describer":
        other = _Describer(self.own_packages)
        other.seen, other.modules = self.seen.copy(), self.modules.copy()
        return other

    def value(self, value: Any) -> Iterator[str]:
        if value is None or type(value) in (bool, int, float, str, bytes):
            yield repr(value)
        elif isinstance(value, Set):  # its order differs between processes
            yield repr(sorted("\0".join(self.copy().value(each)) for each in value))
        elif type(value) is not tuple and id(value) in self.seen:
            yield f"object {self.seen[id(value)][0]} again"
        else:
            if type(value) is not tuple:  # whether equal tuples are one object is up to the compiler
                self.seen[id(value)] = len(self.seen), value
            yield "("
            for part in self.parts(value):
                yield from self.value(part)
            yield ")"

    def parts(self, value: Any) -> list[Any]:
        if type(value) in (tuple, list):
            return list(value)
        if isinstance(value, Mapping):
            return list(value.items())
        if isinstance(value, ModuleType):
            return [*self.files(value.__name__)]
        if isinstance(value, CodeType):
            imports = [each.argval for each in dis.get_instructions(value) if each.opname == "IMPORT_NAME"]
            files = [text for name in imports for text in self.files(name)]
            return [value.co_code, value.co_consts, value.co_names, *files]
        if isinstance(value, type | FunctionType):
            if self.is_library(value.__module__):
                return [value.__module__, value.__qualname__, getattr(value, "__wrapped__", None)]
            inside = _class_parts(value) if isinstance(value, type) else _function_parts(value)
            return [*self.files(value.__module__), *inside]
        if isinstance(value, property):
            return [value.fget, value.fset]
        if hasattr(value, "__wrapped__"):  # a static method, a class method or a cache
            return [value.__wrapped__]
        return _pickled_parts(value)

    def is_library(self, module: str) -> bool:
        if (package := _package(module)) in self.own_packages:
            return False
        file = getattr(sys.modules.get(package), "__file__", None) or ""
        return package in {"shmcons", *sys.stdlib_module_names} or _is_installed(file)

    def files(self, module: str) -> Iterator[str]:
        """A module's name and source, and those of what it imports, however late."""
        yield module
        if module in self.modules or module == "__main__" or self.is_library(module):
            return
        self.modules.add(module)
        with suppress(ImportError, ValueError, SyntaxError, OSError):  # a name in a module, or no Python file
            spec = find_spec(module)
            if (
                spec
                and spec.origin
                and (_package(module) in self.own_packages or not _is_installed(spec.origin))
            ):
                source = Path(spec.origin).read_bytes()
                yield repr(source.replace(b"\r\n", b"\n"))
                for name in _imports(ast.parse(source), spec.parent):
                    yield from self.files(name)


def _pickled_parts(value: Any) -> list[Any]:
    """Its class and its state, as pickle would take them apart."""
    try:
        recipe = value.__reduce_ex__(4)
    except Exception:  # a lock, a file or the like
        return [type(value)]
    return (
        [recipe]
        if isinstance(recipe, str)
        else [list(each) if isinstance(each, Iterator) else each for each in recipe]
    )


def _class_parts(cls: type) -> list[Any]:
    return [
        cls.__bases__,
        *((key, each) for key, each in vars(cls).items() if key not in _CACHES_AND_POSITIONS),
    ]


def _function_parts(function: FunctionType) -> list[Any]:
    used = [
        (name, function.__globals__[name])
        for name in _names(function.__code__)
        if name in function.__globals__
    ]
    captured = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # it is not bound yet
            captured.append(cell.cell_contents)
    return [function.__code__, function.__defaults__, function.__kwdefaults__, *captured, *used]


def _names(code: CodeType) -> Iterator[str]:
    """The global variables that it loads."""
    for each in codes_in(code):
        yield from (
            one.argval for one in dis.get_instructions(each) if one.opname in ("LOAD_GLOBAL", "LOAD_NAME")
        )


def _imports(tree: ast.AST, package: str | None) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield (module := resolve_name("." * node.level + (node.module or ""), package))
            yield from (f"{module}.{each.name}" for each in node.names)


def _package(module: str | None) -> str:
    return (module or "").partition(".")[0]


def _is_installed(file: str) -> bool:
    return not _LIBRARY_FOLDERS.isdisjoint(Path(file).parts)
