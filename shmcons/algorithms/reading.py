"""Reads an algorithm's bytecode for what no run can show: that it is a lock, or that a loop has no way out.

It follows names, not values. So it only ever decides between a verdict and a more careful one.
"""

import dis
import gc
import sys
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice, pairwise
from types import CellType, CodeType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any

from shmcons.algorithms.places import is_machinery, is_standard

_WAYS_TO_GET_ON = {"critical", "perform", "progress"}
_MOST_OBJECTS = 5_000
_MOST_ITEMS = 64  # of one container
_JUMPS = {*dis.hasjrel, *dis.hasjabs}
_NEVER_FALL_THROUGH = ("JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_ABSOLUTE", "RAISE_VARARGS", "RERAISE")


def has_a_critical_section(algorithm: object, counts_overridden: bool = False) -> bool:
    """`counts_overridden`: whether one in a base class's method counts, although nothing calls that."""
    ignored = () if counts_overridden else list(_overridden(type(algorithm)))
    return any(
        now.argval == "critical" and "ATTR" in now.opname.replace("METHOD", "ATTR") and _may_be_a_port(before)
        for function in _functions_of(algorithm)
        if function not in ignored
        for code in codes_in(function.__code__)
        if "critical" in code.co_names
        for before, now in pairwise(dis.get_instructions(code))
    )


def cannot_get_on(frames: list[FrameType], algorithm: object) -> bool:
    """Whether these frames, innermost first, are in a loop that has no exit and names no way to get on."""
    names: set[str] = set()
    for frame in frames:
        ahead = list(_instructions_ahead(frame))
        for instruction in ahead:
            operands = instruction.argval if isinstance(instruction.argval, tuple) else (instruction.argval,)
            names.update(each for each in operands if isinstance(each, str))
            names.update(*(_names_in(each) for each in operands if isinstance(each, CodeType)))
        if not any(each.opname.startswith(("RETURN", "YIELD")) for each in ahead):
            return _WAYS_TO_GET_ON.isdisjoint(_with_callees(names, _functions_of(algorithm)))
    return False


def _overridden(cls: type) -> Iterator[object]:
    """The methods whose place a subclass has taken with one that does not name them."""
    replaced: set[str] = set()
    for base in cls.__mro__:
        for name, method in vars(base).items():
            if name in replaced:
                yield method
            elif type(method) is FunctionType and name not in _names_in(method.__code__):
                replaced.add(name)


def _may_be_a_port(instruction: dis.Instruction) -> bool:
    """`self.critical` is a region or a helper, and `logger.critical` prints."""
    name = str(instruction.argval).lower()
    return name != "self" and "log" not in name


def _instructions_ahead(frame: FrameType) -> Iterator[dis.Instruction]:
    """Those that the frame may still run, unless something raises."""
    instructions = list(dis.get_instructions(frame.f_code))
    indices = {each.offset: index for index, each in enumerate(instructions)}
    unvisited, seen = [max(index for offset, index in indices.items() if offset <= frame.f_lasti)], set()
    while unvisited:
        if (index := unvisited.pop()) in seen or index == len(instructions):
            continue
        seen.add(index)
        yield (instruction := instructions[index])
        if instruction.opcode in _JUMPS and not instruction.opname.startswith("SETUP_"):
            unvisited.append(indices[instruction.argval])
        if not instruction.opname.startswith((*_NEVER_FALL_THROUGH, "RETURN")):
            unvisited.append(index + 1)


def _with_callees(names: set[str], functions: list[FunctionType]) -> set[str]:
    """A lambda or an `__enter__` is called without its name, so those always count."""
    while called := [each for each in functions if each.__name__ in names or each.__name__[-1] in "_>"]:
        functions = [each for each in functions if each not in called]
        names = names.union(*(_names_in(each.__code__) for each in called))
    return names


def codes_in(code: CodeType) -> Iterator[CodeType]:
    """The code itself, and then that of the functions and classes within it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes_in(constant)


def _names_in(code: CodeType) -> set[str]:
    return {name for each in codes_in(code) for name in (*each.co_names, *each.co_freevars)}


def _functions_of(algorithm: object) -> list[FunctionType]:
    """Its methods, and those of the helpers that it holds or names."""
    found, seen = [algorithm], {id(algorithm)}
    for value in islice(found, _MOST_OBJECTS):  # it grows meanwhile
        for part in _parts_of(value):
            if id(part) not in seen:
                seen.add(id(part))
                found.append(part)
    return [each for each in found if type(each) is FunctionType and _is_the_users(each)]


def _parts_of(value: Any) -> Iterable[Any]:
    kind = type(value)
    if kind is FunctionType:
        named = map(value.__globals__.get, _names_in(value.__code__)) if _is_the_users(value) else ()
        return *named, *(value.__closure__ or ())
    if kind is CellType:
        return gc.get_referents(value)  # nothing, if it is empty
    if kind in (MethodType, staticmethod, classmethod):
        return value.__func__, getattr(value, "__self__", None)
    if kind is partial:
        return value.func, *value.args
    if kind in (list, tuple, dict):
        return islice(value.values() if kind is dict else value, _MOST_ITEMS)
    if issubclass(kind, type):
        return [] if _is_pythons(value) else [*vars(value).values(), *value.__bases__]
    return [] if kind is ModuleType or _is_pythons(kind) else [kind, *getattr(value, "__dict__", {}).values()]


def _is_the_users(function: FunctionType) -> bool:
    return not (is_machinery(file := function.__code__.co_filename) or is_standard(file))


def _is_pythons(cls: type) -> bool:
    file = getattr(sys.modules.get(cls.__module__), "__file__", None)
    return is_standard(file) if file else not any(type(each) is FunctionType for each in vars(cls).values())
