"""Lists the names that a function's code mentions: its globals, attributes, strings and imports."""

import dis
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType
from typing import Any, NamedTuple

from shmcons.algorithms.reading import codes_in
from shmcons.checker.fingerprint.bytecode import reads_steps

_CONSTANTS = ("LOAD_CONST", "LOAD_COMMON_CONSTANT")


class Import(NamedTuple):
    name: str
    members: tuple[str, ...]
    level: int


class Mentions(NamedTuple):
    codes: list[CodeType]
    """The function's own, and that of the functions and classes within it."""
    words: set[str]
    """Any of these may serve as the name of an attribute."""
    globals: set[str]
    imports: list[Import]
    first_lines: dict[str, int]
    """Of each word and each variable."""
    reads_steps: bool
    compares_identities: bool
    """Whether it has an `is` that may tell equal values apart."""


def mentions_of(code: CodeType) -> Mentions:
    return _mentions(code, id(code))


@lru_cache(2048)
def _mentions(code: CodeType, identity: int) -> Mentions:
    """Equal code is not enough. The result keeps its own alive, so that no other gets its identity."""
    codes = list(codes_in(code))
    words = {word for each in codes for word in (*each.co_names, *_strings(each.co_consts))}
    globals_: set[str] = set()
    imports: list[Import] = []
    first_lines: dict[str, int] = {}
    compares = "id" in words or "is_" in words or "is_not" in words
    for each in codes:
        lines = {at: line for start, end, line in each.co_lines() for at in range(start, end, 2)}
        instructions = [one for one in dis.get_instructions(each) if one.opname != "EXTENDED_ARG"]
        for index, instruction in enumerate(instructions):
            kind, name = instruction.opname, instruction.argval
            if (line := lines.get(instruction.offset)) and kind != "LOAD_CLOSURE":
                for word in _strings((name,)):
                    first_lines.setdefault(word, line)
            if kind == "IMPORT_NAME":
                level, members = (one.argval for one in instructions[index - 2 : index])
                imports.append(Import(name, members if isinstance(members, tuple) else (), level))
            elif kind.endswith(("_GLOBAL", "_GLOBALS", "_NAME")) and name.isidentifier():
                globals_.add(name)
            elif kind == "IS_OP":
                other = instructions[index - 1]
                compares |= other.opname not in _CONSTANTS or isinstance(other.argval, tuple)
    return Mentions(codes, words, globals_, imports, first_lines, any(map(reads_steps, codes)), compares)


def _strings(constants: tuple[Any, ...] | frozenset[Any]) -> Iterator[str]:
    for each in constants:
        if isinstance(each, str):
            yield each
        elif isinstance(each, tuple | frozenset):
            yield from _strings(each)
