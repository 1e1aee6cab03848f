"""Takes the fingerprint of a process: its frames, and every object that they can still reach, as bytes.

Between a Python frame and the one that it called there may be C code, such as `max` or a compiled protocol,
whose state we cannot see. But that code stands still for as long as the call above it lasts. So the first
request made within that call becomes its *anchor*, and later fingerprints show the anchor in place of
everything beneath. They also show all that the call could reach back then, since that is all that it can have
changed.
"""

import gc
import itertools
import marshal
import sys
from collections.abc import Iterator
from functools import lru_cache
from inspect import CO_GENERATOR
from types import CellType, CodeType, FrameType, FunctionType, GeneratorType, MethodType, SimpleNamespace
from typing import Any, NamedTuple

from shmcons.algorithms.places import is_machinery
from shmcons.algorithms.port import AlgorithmPort
from shmcons.algorithms.setup import run_process
from shmcons.checker.fingerprint import frames
from shmcons.checker.fingerprint.bytecode import Flow, Site
from shmcons.checker.fingerprint.frames import EMPTY
from shmcons.checker.fingerprint.objects import ATOMS, Opaque, contents
from shmcons.checker.fingerprint.self_test import can_read_frames
from shmcons.checker.fingerprint.shared import SharedObjects
from shmcons.registers.port import Port

_MOST_OBJECTS = 50_000
_LONG_TUPLE = 8  # a shared one is quicker to name than to read

_CALLS = (
    "CALL",
    "CALL_KW",
    "PRECALL",
    "CALL_FUNCTION",
    "CALL_FUNCTION_KW",
    "CALL_METHOD",
    "CALL_FUNCTION_EX",
)
_BEGINS_A_LINE = ("LOAD_", "NOP", "JUMP", "FOR_ITER", "PUSH_NULL")
_FORGETFUL = {id(any), id(all), id(next)}
"""Built-in functions that keep nothing while the generator that they were given runs."""
_ACCESSES = {id(getattr(Port, name)) for name in ("load", "store", "fence", "below")}
"""Compiled, these are C code that holds nothing but the request."""

_NO_FRAMES = "the frames of this Python"

# What stands in a fingerprint for an object that is not shown in full.
_KNOWN, _AGAIN, _NEW, _DRIVER = range(4)


class Level(NamedTuple):
    frame: FrameType
    stack: int
    """How many entries of its stack hold state."""


class Anchor(NamedTuple):
    number: int
    frame: FrameType
    reachable: list[Any]


class Fingerprints:
    """What all the fingerprints of one algorithm have in common."""

    def __init__(self, shared: SharedObjects) -> None:
        self.root = run_process.__code__
        """The code of a process's outermost frame."""
        self.shared = shared
        self.obstacle = shared.obstacle if can_read_frames() else _NO_FRAMES
        """What last kept a fingerprint from being taken."""
        self._flows: dict[int, Flow] = {}
        self._kept: dict[int, Any] = {}  # so that no other object gets the identity that a fingerprint gives

    def for_run(self, port: AlgorithmPort, drivers: list[Any]) -> "Fingerprinter | None":
        """For one run of one process, if it can be seen. `drivers` are objects that are not its state."""
        if self.shared.obstacle is not None or not can_read_frames():
            return None
        return Fingerprinter(self, self.shared, port, drivers)

    def with_caveat(self, reason: str | None) -> str | None:
        """Adds that the reader of frames failed its self-test, if it did. That costs states and no more."""
        if can_read_frames():
            return reason
        fallback = f"the checker cannot read {_NO_FRAMES}, so it knows each process only by its history"
        return fallback if reason is None else f"{reason}; {fallback}"

    def flow(self, code: CodeType) -> Flow:
        if id(code) not in self._flows:
            self._flows[id(code)] = _flow_of(code, id(code))
        return self._flows[id(code)]

    def site(self, frame: FrameType) -> Site:
        site = self.flow(frame.f_code).sites.get(frame.f_lasti)
        if site is None:
            raise Opaque(f"the function {frame.f_code.co_name}")
        return site

    def identity(self, value: Any) -> int:
        self._kept[id(value)] = value
        return id(value)

    def levels(self, frame: FrameType, is_calling: bool) -> list[Level]:
        """From `frame` outwards, as far as the root or the first C code with state of its own."""
        site = self.site(frame)
        levels = [Level(frame, site.beneath if is_calling else site.depth)]
        while frame.f_code is not self.root and (caller := frame.f_back) is not None:
            if (stack := self._stack_beneath(caller, frame)) is None:
                break
            levels.append(Level(caller, stack))
            frame = caller
        return levels

    def operands(self, frame: FrameType, call: Site) -> list[int]:
        """The addresses of the callable and its arguments."""
        variables = len(self.flow(frame.f_code).variables)
        found = frames.entries(frame, variables + call.depth)[variables + call.beneath :]
        return [address for address in found if address]  # only a method fills both of the callable's entries

    def _stack_beneath(self, caller: FrameType, callee: FrameType) -> int | None:
        """How much of the caller's stack is all the state there is between it and its callee."""
        site, variables = self.site(caller), len(self.flow(caller.f_code).variables)
        if site.name in ("FOR_ITER", "SEND", "YIELD_FROM"):
            stack = site.depth - (site.name != "FOR_ITER")  # the value that was sent has gone
            iterator = frames.entries(caller, variables + stack)[-frames.ITERATOR_ENTRIES]
            return stack if _runs(iterator, callee) else None
        if site.name not in _CALLS:
            return None
        if frames.is_inlined(caller, callee):
            return site.beneath
        operands = self.operands(caller, site)
        if operands[0] in _FORGETFUL:
            is_plain = site.name != "CALL_FUNCTION_EX" and len(operands) == 2 and _runs(operands[1], callee)
        elif operands[0] in _ACCESSES:
            is_plain = True
        elif site.name == "CALL_FUNCTION_EX" or sys.version_info < (3, 11):  # only these surely own it
            is_plain = _is_function_of(frames.objects(operands[:1])[0], callee)
        else:
            is_plain = False
        return site.beneath if is_plain else None


class Fingerprinter:
    """Takes the fingerprints of one run of one process."""

    def __init__(
        self, fingerprints: Fingerprints, shared: SharedObjects, port: AlgorithmPort, drivers: list[Any]
    ) -> None:
        self._fingerprints, self._shared, self._port = fingerprints, shared, port
        self._methods = [each for each in vars(port).values() if callable(each)]  # it is quicker to name them
        self._drivers = {id(each): number for number, each in enumerate([*drivers, *self._methods, port.raw])}
        self._anchors: list[Anchor] = []
        self._callers_error = sys.exc_info()[1]

    def take(self, frame: FrameType, is_calling: bool = True) -> bytes | None:
        """`frame` is making a call, or else is about to begin a line."""
        try:
            if not is_calling and not self._fingerprints.site(frame).name.startswith(_BEGINS_A_LINE):
                return None
            levels = self._fingerprints.levels(frame, is_calling)
            base = levels[-1].frame
            if base.f_code is self._fingerprints.root:
                return self._take(levels, [], is_whole=True)[0]
            for anchor in self._anchors:
                if anchor.frame is base:
                    return self._take(levels, [anchor.number, *anchor.reachable], is_whole=False)[0]
        except Opaque as opaque:
            self._fingerprints.obstacle = str(opaque)
        return None

    def live_anchors(self, frame: FrameType | None) -> set[int]:
        """The numbers of those whose call has yet to return."""
        running = []
        while self._anchors and frame is not None and frame.f_code is not self._fingerprints.root:
            running.append(frame)
            frame = frame.f_back
        return {anchor.number for anchor in self._anchors if anchor.frame in running}

    def close(self) -> None:
        """After the run, whose frames the anchors would keep."""
        self._anchors.clear()

    def set_anchor(self, frame: FrameType, number: int) -> bool:
        """Let the request that `frame` is making stand for all that lies beneath C code, if it can."""
        try:
            levels = self._fingerprints.levels(frame, is_calling=True)
            base = levels[-1].frame
            if (
                len(levels) == 1
                or base.f_code is self._fingerprints.root
                or base.f_code.co_flags & CO_GENERATOR
            ):
                return False  # the C code beneath a generator moves on at each yield
            self._anchors.append(Anchor(number, base, self._take(levels, [], is_whole=False)[1]))
        except Opaque:
            return False
        return True

    def variables(self, frame: FrameType) -> Iterator[tuple[str, bytes]]:
        """A fingerprint of each variable by itself, to find out which one keeps changing."""
        named = [(f"port.local.{name}", value) for name, value in vars(self._port.local).items()]
        while frame.f_code is not self._fingerprints.root and frame.f_back is not None:
            frame = frame.f_back
            flow = self._fingerprints.flow(frame.f_code)
            site = flow.sites.get(frame.f_lasti)
            if site is not None and not is_machinery(frame.f_code.co_filename):
                stack = site.beneath if site.name in _CALLS else 0
                names = [*flow.variables, *["the iterator of a for loop"] * stack]
                named += zip(names, self._state_of(Level(frame, stack), []), strict=True)
        for name, value in named:
            try:
                yield name, self._walk([value], [], [])[0]
            except Opaque:
                continue

    def _take(self, levels: list[Level], more: list[Any], is_whole: bool) -> tuple[bytes, list[Any]]:
        error = sys.exc_info()[1]
        if error is self._callers_error:
            error = None
        elif any(level.frame.f_code.co_flags & CO_GENERATOR for level in levels):
            raise Opaque("a generator that runs while an exception is handled")  # it may hide another
        roots = [error, self._port.local, len(more), *more]
        if self._shared.reads_steps or any(
            self._fingerprints.flow(each.frame.f_code).reads_steps for each in levels
        ):
            roots.append(self._port.steps)
        unread: list[Any] = []
        for level in levels:
            roots += self._place_of(level.frame)
            roots += self._state_of(level, unread if is_whole else None)
        return self._walk(roots, unread, [level.frame for level in levels])

    def _place_of(self, frame: FrameType) -> list[int]:
        if not self._shared.has_read(frame.f_code, frame.f_globals):
            raise Opaque(f"the globals of {frame.f_code.co_name}")
        site = self._fingerprints.flow(frame.f_code).sites.get(frame.f_lasti)
        return [self._fingerprints.identity(frame.f_code), id(frame.f_globals), site.place if site else -1]

    def _state_of(self, level: Level, unread: list[Any] | None) -> list[Any]:
        """Its entries, the dead ones emptied. With no list for `unread` cells and counters, those stay."""
        frame, stack = level
        count, site = len(self._fingerprints.flow(frame.f_code).variables), self._fingerprints.site(frame)
        values = frames.objects(frames.entries(frame, count + stack))
        for entry in range(count - len(frame.f_code.co_freevars)):
            kind = type(values[entry])
            if site.live >> entry & 1 and not (site.tallies >> entry & 1 and kind is int):
                continue
            if kind is CellType and unread is not None:
                unread.append(values[entry])
                values[entry] = EMPTY
            elif kind not in (CellType, GeneratorType):  # a generator may act when it is dropped
                values[entry] = EMPTY
        for entry in site.unread_iterators:
            if (
                unread is not None
                and count + entry < len(values)
                and _only_counts(counter := values[count + entry], self._shared)
            ):
                unread.append(counter)
                values[count + entry] = EMPTY
        return values

    def _walk(
        self, values: list[Any], unread: list[Any], running: list[FrameType]
    ) -> tuple[bytes, list[Any]]:
        """The fingerprint of these values, which shows their aliases too, and the objects in it."""
        shared, drivers, identity = self._shared, self._drivers, self._fingerprints.identity
        by_value = not shared.compares_identities  # or it matters which tuples are one
        marks: list[Any] = []
        numbers: dict[int, int] = {}
        reached = []
        for value in values:  # it grows meanwhile
            kind, address = type(value), id(value)
            if kind in ATOMS:
                marks.append(value)
            elif kind is tuple and by_value and (len(value) <= _LONG_TUPLE or address not in shared.names):
                marks.append((len(value),))
                values += value
            elif address in shared.names or value is EMPTY:
                marks.append((_KNOWN, address))
            elif address in drivers:
                marks.append((_DRIVER, drivers[address]))
            elif address in numbers:
                marks.append((_AGAIN, numbers[address]))
            elif kind not in _COMMON and value is not self._port and shared.is_constant(value):
                marks.append((_KNOWN, identity(value)))
            else:
                within = self._within(value, running)
                numbers[address] = len(numbers)
                reached.append(value)
                marks.append((_NEW, identity(kind), len(within)))
                values += within
            if len(values) > _MOST_OBJECTS:
                raise Opaque(f"more than {_MOST_OBJECTS:,} objects")
        # Nobody will read these through their frames, but it matters what else a change to them reaches.
        marks += [numbers.get(id(each)) for each in unread]
        return marshal.dumps(marks, 2), reached  # later versions also record which atoms are one object

    def _within(self, value: Any, running: list[FrameType]) -> list[Any]:
        kind = type(value)
        if kind is GeneratorType:
            return self._generator(value, running)
        if value is self._port:  # its attributes are always the same ones
            return [each for each in vars(value).values() if id(each) not in self._drivers]
        if kind is FunctionType and not self._shared.has_read(value.__code__, value.__globals__):
            raise Opaque(f"the globals of {value.__name__}")
        if kind not in _COMMON and id(kind) not in self._shared.names and not self._shared.is_constant(kind):
            raise Opaque(f"the class {kind.__name__}, which the process made")
        if isinstance(value, type):
            raise Opaque(f"the class {value.__name__}, which the process made")
        return contents(value)

    def _generator(self, generator: Any, running: list[FrameType]) -> list[Any]:
        frame = generator.gi_frame
        if frame is None:
            return []
        if generator.gi_running:  # if it is not among these frames, it is beneath the anchor
            return [running.index(frame) if frame in running else None]
        flow = self._fingerprints.flow(frame.f_code)
        site = flow.sites.get(frame.f_lasti)
        if frame.f_lasti < 0 or (site and site.before_the_body is not None):
            count = len(flow.variables) + ((site and site.before_the_body) or 0)
            return [*self._place_of(frame), *frames.objects(frames.entries(frame, count))]
        if site and site.name in ("YIELD_VALUE", "RESUME"):
            stack = site.depth - 1
        elif site and site.next_name == "YIELD_FROM":  # Python 3.10 steps back, to run it again
            stack = site.depth
        else:
            raise Opaque(f"the generator {generator.__name__}")
        handling = [each for each in gc.get_referents(generator) if isinstance(each, BaseException)]
        return [*self._place_of(frame), *self._state_of(Level(frame, stack), None), *handling]


_COMMON = frozenset(
    [tuple, list, dict, set, CellType, FunctionType, MethodType, GeneratorType, SimpleNamespace]
)


@lru_cache(512)
def _flow_of(code: CodeType, identity: int) -> Flow:
    """Equal code is not enough: a flow keeps its own alive, so that no other gets its identity."""
    return Flow(code)


def _only_counts(iterator: Any, shared: SharedObjects) -> bool:
    """Whether it never ends, and runs no code."""
    return (
        type(iterator) is itertools.count
        and id(iterator) not in shared.names
        and all(type(each) is int or each is itertools.count for each in gc.get_referents(iterator))
    )


def _runs(address: int, frame: FrameType) -> bool:
    """Whether the object at this address is the generator that runs in this frame."""
    (value,) = frames.objects([address])
    return type(value) is GeneratorType and value.gi_frame is frame


def _is_function_of(called: Any, frame: FrameType) -> bool:
    function = called.__func__ if type(called) is MethodType else called
    if type(function) is FunctionType:
        return function.__code__ is frame.f_code
    # While a bound method runs, Python 3.10 lends its entry to `self`.
    is_method = frame.f_code.co_argcount > 0 and not frame.f_code.co_flags & CO_GENERATOR
    return is_method and not callable(called) and frames.entries(frame, 1) == [id(called)]
