"""Finds the equivalent instructions of a function, which a fingerprint need not tell apart.

Python compiles the test of a `while` twice, above the loop and at its foot. A search would otherwise have
twice the states for each process that spins. Equivalent instructions do the same, and go on to equivalent
ones.
"""

import dis
import re
from collections.abc import Hashable, Mapping
from typing import NamedTuple

_IDLE = ("NOP", "NOT_TAKEN", "EXTENDED_ARG", "JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_ABSOLUTE")
_BRANCH = re.compile(r"POP_JUMP_(?:FORWARD_|BACKWARD_)?IF_(\w+)")
_OPPOSITES = {"FALSE": "TRUE", "NOT_NONE": "NONE"}
_CANNOT_FAIL = ("LOAD_CONST", "LOAD_COMMON_CONSTANT", "RETURN_CONST", "RETURN_VALUE", "POP_TOP")
JUMPS = frozenset([*dis.hasjrel, *dis.hasjabs])


class Vertex(NamedTuple):
    instruction: dis.Instruction
    line: int | None
    depth: int
    successors: list[int]
    """Where it may jump to comes first."""
    handler: int | None


def representatives(graph: Mapping[int, Vertex]) -> dict[int, int]:
    """By offset: the first equivalent instruction. This is partition refinement, as for an automaton."""
    actions, successors = {}, {}
    for offset in sorted(graph):
        actions[offset], ways = _action(graph[offset])
        successors[offset] = [_past_idling(graph, way) for way in ways]
    classes = _firsts(actions)
    while True:
        futures = {
            offset: (classes[offset], *(classes[way] for way in ways)) for offset, ways in successors.items()
        }
        if (refined := _firsts(futures)) == classes:
            return classes
        classes = refined


def _action(vertex: Vertex) -> tuple[Hashable, list[int]]:
    instruction, line, depth, ways, handler = vertex
    name, argument = instruction.opname, None if instruction.opcode in JUMPS else instruction.arg
    if branch := _BRANCH.fullmatch(name):
        name = _OPPOSITES.get(branch[1], branch[1])
        ways = ways[::-1] if branch[1] in _OPPOSITES else ways
    if name in _CANNOT_FAIL:
        line = None
    return (name, argument, line, depth), ways if handler is None else [*ways, handler]


def _past_idling(graph: Mapping[int, Vertex], offset: int) -> int:
    passed = set()
    while graph[offset].instruction.opname in _IDLE and offset not in passed:
        passed.add(offset)
        offset = graph[offset].successors[0]
    return offset


def _firsts(keys: Mapping[int, Hashable]) -> dict[int, int]:
    first: dict[Hashable, int] = {}
    return {offset: first.setdefault(key, offset) for offset, key in keys.items()}
