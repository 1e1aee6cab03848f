"""Finds the stack depth and the live variables at each instruction of a function.

A variable is *live* at an instruction if some path from there reads it before it writes it. The paths include
those that an exception takes. Sets of variables are bit masks, by their entries in the frame.
"""

import dis
import inspect
import sys
from collections.abc import Iterator
from itertools import pairwise
from types import CodeType
from typing import NamedTuple

from shmcons.checker.fingerprint.equivalence import JUMPS, Vertex, representatives
from shmcons.checker.fingerprint.frames import ITERATOR_ENTRIES

_VARIABLES = frozenset([*dis.haslocal, *dis.hasfree])
_NEVER_FALL_THROUGH = (
    "RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE",
    "JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_ABSOLUTE", "JUMP_BACKWARD_NO_INTERRUPT",
)  # fmt: skip
_ADDITIONS = ("INPLACE_ADD", ""), ("BINARY_ADD", ""), ("BINARY_OP", "+="), ("BINARY_OP", "+")
_ASYNCHRONOUS = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR | inspect.CO_ITERABLE_COROUTINE
_IS_3_10 = sys.version_info < (3, 11)

READS_EVERY_VARIABLE = ("locals", "vars", "dir")


class Site(NamedTuple):
    """An instruction, as it is about to run."""

    name: str
    place: int
    """Its offset, or that of an earlier instruction with the same future."""
    depth: int
    beneath: int
    """For a call: how much of the stack lies beneath the callable and its arguments."""
    live: int
    tallies: int
    """The live variables that are only ever added to, as by `tries += 1`."""
    unread_iterators: tuple[int, ...]
    """Where on the stack lie the iterators of `for` loops that never read their variable."""
    next_name: str
    before_the_body: int | None
    """If a generator that stands here has yet to start: how much it has on its stack."""


def reads_steps(code: CodeType) -> bool:
    """Whether it may read the port's count of steps, which is then part of its state."""
    if "steps" not in (*code.co_names, *code.co_consts):
        return False
    instructions = [each for each in dis.get_instructions(code) if each.opname not in ("COPY", "DUP_TOP")]
    return any(
        (read.opname, read.argval) in (("LOAD_ATTR", "steps"), ("LOAD_CONST", "steps"))
        and not owner.argrepr.endswith("self")
        for owner, read in pairwise(instructions)
    )


def _reach(instruction: dis.Instruction) -> int:
    """How many entries at the top of the stack it reorders."""
    if instruction.opname in ("SWAP", "ROT_N"):
        return instruction.arg or 0
    return {"ROT_TWO": 2, "ROT_THREE": 3, "ROT_FOUR": 4}.get(instruction.opname, 0)


class Flow:
    def __init__(self, code: CodeType) -> None:
        self.code, self.reads_steps = code, reads_steps(code)
        cells = [name for name in code.co_cellvars if _IS_3_10 or name not in code.co_varnames]
        self.variables = (*code.co_varnames, *cells, *code.co_freevars)
        """Their names, by entry. The stack comes after them."""
        self.sites: dict[int, Site] = {}
        """By every offset within the instruction. Empty if we do not understand the code."""
        self._instructions = {each.offset: each for each in dis.get_instructions(code)}
        offsets = list(self._instructions)
        self._after = dict(zip(offsets, [*offsets[1:], len(code.co_code)], strict=True))
        self._depths: dict[int, int] = {}
        self._successors: dict[int, list[int]] = {}
        self._handlers: dict[int, int] = {}
        if not code.co_flags & _ASYNCHRONOUS and self._follow_paths():
            self._fill_sites()

    def _follow_paths(self) -> bool:
        """Find each instruction's depth, successors and handler. False if the depths do not add up."""
        table = getattr(dis.Bytecode(self.code), "exception_entries", ())
        starts_with_a_value = self._instructions[0].opname == "GEN_START"
        # Python 3.10 has no table of handlers, but a stack of the blocks that have been entered.
        unvisited: list[tuple[int, int, tuple[int, ...]]] = [(0, int(starts_with_a_value), ())]
        while unvisited:
            offset, depth, blocks = unvisited.pop()
            if not 0 <= depth <= self.code.co_stacksize or self._depths.setdefault(offset, depth) != depth:
                return False
            if offset in self._successors:
                continue
            ways = list(self._ways_on(self._instructions[offset], depth, blocks))
            self._successors[offset] = [target for target, _, _ in ways]
            unvisited += ways
            if blocks:
                self._handlers[offset] = blocks[-1]
            for entry in table:
                if entry.start <= offset < entry.end:
                    self._handlers[offset] = entry.target
                    unvisited.append((entry.target, entry.depth + 1 + entry.lasti, ()))
        return True

    def _ways_on(
        self, instruction: dis.Instruction, depth: int, blocks: tuple[int, ...]
    ) -> Iterator[tuple[int, int, tuple[int, ...]]]:
        name, opcode, argument = instruction.opname, instruction.opcode, instruction.arg
        if opcode in JUMPS:
            yield instruction.argval, depth + dis.stack_effect(opcode, argument, jump=True), blocks
        if name in ("SETUP_FINALLY", "SETUP_WITH"):
            blocks = (*blocks, instruction.argval)
        elif name == "POP_BLOCK":
            blocks = blocks[:-1]
        if name == "RETURN_GENERATOR":  # it goes on with the first value that it is sent
            yield self._after[instruction.offset], depth + 1, blocks
        elif name not in _NEVER_FALL_THROUGH:
            effect = dis.stack_effect(opcode, argument, jump=False)
            yield self._after[instruction.offset], depth + effect, blocks

    def _fill_sites(self) -> None:
        live, needed = self._find_live(set()), self._find_live(set(self._find_tallying()))
        code, places = list(self._instructions.values()), self._find_representatives()
        unread = self._find_unread_iterators(live)
        for before, instruction, following in zip([None, *code], code, [*code[1:], None], strict=False):
            name, offset = instruction.opname, instruction.offset
            if offset not in self._depths or (name == "CALL" and sys.version_info < (3, 12)):
                continue
            end = self._after[offset]
            if name == "PRECALL" and following:
                if following.opname != "CALL":  # it has hundreds of arguments
                    continue
                end = self._after[following.offset]  # in Python 3.11 either of the two may make the call
            site = Site(
                name,
                places[offset],
                self._depths[offset],
                beneath=self._depths.get(end, 0) - 1,  # a call leaves just its result
                live=live[offset],
                tallies=live[offset] & ~needed[offset],
                unread_iterators=unread.get(offset, ()),
                next_name=following.opname if following else "",
                before_the_body=self._stack_at_start(before, instruction),
            )
            self.sites.update(dict.fromkeys(range(offset, end, 2), site))

    def _stack_at_start(self, *instructions: dis.Instruction | None) -> int | None:
        starts = (each for each in instructions if each and each.opname == "RETURN_GENERATOR")
        return next((self._depths[each.offset] for each in starts), None)

    def _find_unread_iterators(self, live: dict[int, int]) -> dict[int, tuple[int, ...]]:
        found: dict[int, tuple[int, ...]] = {}
        for loop, store in pairwise(self._instructions.values()):
            if (loop.opname, store.opname) != ("FOR_ITER", "STORE_FAST") or loop.offset not in self._depths:
                continue
            if live[self._after[store.offset]] >> (store.arg or 0) & 1:
                continue
            entry = self._depths[loop.offset] - ITERATOR_ENTRIES
            body, unvisited = {loop.offset}, [store.offset]
            while unvisited:  # until the iterator is dropped, or a `return` puts its value there
                offset = unvisited.pop()
                if offset not in body and self._depths[offset] - _reach(self._instructions[offset]) > entry:
                    body.add(offset)
                    unvisited += self._successors[offset]
            for offset in body:
                found[offset] = (*found.get(offset, ()), entry)
        return found

    def _find_representatives(self) -> dict[int, int]:
        lines = {offset: line for start, end, line in self.code.co_lines() for offset in range(start, end, 2)}
        return representatives(
            {
                at: Vertex(
                    self._instructions[at], lines.get(at), depth, self._successors[at], self._handlers.get(at)
                )
                for at, depth in self._depths.items()
            }
        )

    def _find_live(self, ignored: set[int]) -> dict[int, int]:
        effects = {
            offset: (0, 0) if offset in ignored else self._reads_and_writes(self._instructions[offset])
            for offset in sorted(self._depths, reverse=True)
        }
        live, has_changed = dict.fromkeys(effects, 0), True
        while has_changed:
            has_changed = False
            for offset, (reads, writes) in effects.items():
                afterwards = 0
                for successor in self._successors[offset]:
                    afterwards |= live[successor]
                before = reads | (afterwards & ~writes)
                if offset in self._handlers:
                    before |= live[self._handlers[offset]]
                has_changed |= before != live[offset]
                live[offset] = before
        return live

    def _reads_and_writes(self, instruction: dis.Instruction) -> tuple[int, int]:
        name, argument = instruction.opname, instruction.arg or 0
        if name == "LOAD_GLOBAL" and instruction.argval in READS_EVERY_VARIABLE:
            return (1 << len(self.variables)) - 1, 0
        if name == "LOAD_GLOBAL" and instruction.argval == "super":  # it finds `self` for itself
            return self._mask_of(self.variables[0]) if self.variables else 0, 0
        if instruction.opcode not in _VARIABLES:
            return 0, 0
        if isinstance(instruction.argval, tuple):  # two instructions in one
            first, second = 1 << (argument >> 4), 1 << (argument & 15)
            if name == "STORE_FAST_STORE_FAST":
                return 0, first | second
            return (second & ~first, first) if name == "STORE_FAST_LOAD_FAST" else (first | second, 0)
        if _IS_3_10 and instruction.opcode in dis.hasfree:
            argument += self.code.co_nlocals
        return (0, 1 << argument) if name in ("STORE_FAST", "STORE_DEREF") else (1 << argument, 0)

    def _mask_of(self, name: str) -> int:
        return sum(1 << entry for entry, each in enumerate(self.variables) if each == name)

    def _find_tallying(self) -> Iterator[int]:
        """The load and the store of each `variable += constant`."""
        code = list(self._instructions.values())
        for load, constant, add, store in zip(code, code[1:], code[2:], code[3:], strict=False):
            if (
                load.opname in ("LOAD_FAST", "LOAD_FAST_BORROW")
                and constant.opname in ("LOAD_CONST", "LOAD_SMALL_INT")
                and type(constant.argval) is int
                and (add.opname, add.argrepr) in _ADDITIONS
                and (store.opname, store.arg) == ("STORE_FAST", load.arg)
                and not any(each.is_jump_target for each in (constant, add, store))
            ):
                yield from (load.offset, store.offset)
