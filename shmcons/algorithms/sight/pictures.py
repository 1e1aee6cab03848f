"""The picture of a process: its frames, and every object that they can still reach, as bytes.

Between a Python frame and the one that it called there may be C code, such as `max` or a compiled protocol,
whose state we cannot see. But that code stands still for as long as the call above it lasts. So the first
request made within that call becomes its *anchor*, and later pictures show the anchor in place of everything
beneath. They also show all that the call could reach back then, since that is all that it can have changed.
"""

import gc
import itertools
import marshal
import sys
from collections.abc import Iterator
from functools import lru_cache
from inspect import CO_GENERATOR
from types import CellType, CodeType, FrameType, FunctionType, GeneratorType, MethodType
from typing import Any, NamedTuple

from shmcons.algorithms.places import is_machinery
from shmcons.algorithms.port import AlgorithmPort
from shmcons.algorithms.setup import run_process
from shmcons.algorithms.sight import slots
from shmcons.algorithms.sight.bytecode import Flow, Site
from shmcons.algorithms.sight.contents import ATOMS, Unseen, contents
from shmcons.algorithms.sight.shared import Shared, shared_contents
from shmcons.algorithms.sight.slots import EMPTY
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

# What stands in a picture for an object that is not shown in full.
_KNOWN, _AGAIN, _NEW, _DRIVER = range(4)


class Level(NamedTuple):
    frame: FrameType
    stack: int
    """How many slots of its stack hold state."""


class Anchor(NamedTuple):
    number: int
    frame: FrameType
    reachable: list[Any]


class Sight:
    """What all the pictures of one algorithm have in common."""

    def __init__(self, algorithm: object) -> None:
        self.root = run_process.__code__
        """The code of a process's outermost frame."""
        self.shared: Shared | None = None
        self.obstacle: str | None = None
        """What last kept a picture from being taken."""
        self._flows: dict[int, Flow] = {}
        self._kept: dict[int, Any] = {}  # so that no other object gets the identity that a picture gives
        try:
            if not slots.can_read_frames():
                raise Unseen("the frames of this version of Python")
            self.shared = Shared(algorithm)
        except Unseen as unseen:
            self.obstacle = str(unseen)

    def eye(self, port: AlgorithmPort, drivers: list[Any]) -> "Eye | None":
        """For one run of one process, if it can be seen. `drivers` are objects that are not its state."""
        if self.shared is not None:
            try:
                self.shared.accept_changes()
                return Eye(self, self.shared, port, drivers)
            except Unseen as unseen:
                self.shared, self.obstacle = None, str(unseen)
        return None

    def with_caveat(self, reason: str | None) -> str | None:
        """Replays share what real processes would not, so nothing vouches for a process that changes it."""
        if self.shared is None or self.shared.first_change is None:
            return reason
        caveat = (
            f"a process changes {self.shared.first_change}, so this result is right only if no other "
            "process, later lap or judge depends on that; keep shared state in registers"
        )
        return caveat if reason is None else f"{reason}; {caveat}"

    def flow(self, code: CodeType) -> Flow:
        if id(code) not in self._flows:
            self._flows[id(code)] = _flow_of(code, id(code))
        return self._flows[id(code)]

    def site(self, frame: FrameType) -> Site:
        site = self.flow(frame.f_code).sites.get(frame.f_lasti)
        if site is None:
            raise Unseen(f"the function {frame.f_code.co_name}")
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
        found = slots.addresses(frame, variables + call.depth)[variables + call.beneath :]
        return [address for address in found if address]  # only a method fills both of the callable's slots

    def _stack_beneath(self, caller: FrameType, callee: FrameType) -> int | None:
        """How much of the caller's stack is all the state there is between it and its callee."""
        site, variables = self.site(caller), len(self.flow(caller.f_code).variables)
        if site.name in ("FOR_ITER", "SEND", "YIELD_FROM"):
            stack = site.depth - (site.name != "FOR_ITER")  # the value that was sent has gone
            return stack if _runs(slots.addresses(caller, variables + stack)[-1], callee) else None
        if site.name not in _CALLS:
            return None
        if slots.is_inlined(caller, callee):
            return site.beneath
        operands = self.operands(caller, site)
        if operands[0] in _FORGETFUL:
            is_plain = site.name != "CALL_FUNCTION_EX" and len(operands) == 2 and _runs(operands[1], callee)
        elif operands[0] in _ACCESSES:
            is_plain = True
        elif site.name == "CALL_FUNCTION_EX" or sys.version_info < (3, 11):  # only these surely own it
            is_plain = _is_function_of(slots.objects(operands[:1])[0], callee)
        else:
            is_plain = False
        return site.beneath if is_plain else None


class Eye:
    """Takes the pictures of one run of one process."""

    def __init__(self, sight: Sight, shared: Shared, port: AlgorithmPort, drivers: list[Any]) -> None:
        self._sight, self._shared, self._port = sight, shared, port
        self._methods = [each for each in vars(port).values() if callable(each)]  # it is quicker to name them
        self._drivers = {id(each): number for number, each in enumerate([*drivers, *self._methods])}
        self._anchors: list[Anchor] = []
        self._callers_error = sys.exc_info()[1]

    def picture(self, frame: FrameType, is_calling: bool = True) -> bytes | None:
        """`frame` is making a call, or else is about to begin a line."""
        try:
            if not is_calling and not self._sight.site(frame).name.startswith(_BEGINS_A_LINE):
                return None
            levels = self._sight.levels(frame, is_calling)
            base = levels[-1].frame
            if base.f_code is self._sight.root:
                return self._draw(levels, [], is_whole=True)[0]
            for anchor in self._anchors:
                if anchor.frame is base:
                    return self._draw(levels, [anchor.number, *anchor.reachable], is_whole=False)[0]
        except Unseen as unseen:
            self._sight.obstacle = str(unseen)
        return None

    def live_anchors(self, frame: FrameType | None) -> set[int]:
        """The numbers of those whose call has yet to return."""
        frames = []
        while self._anchors and frame is not None and frame.f_code is not self._sight.root:
            frames.append(frame)
            frame = frame.f_back
        return {anchor.number for anchor in self._anchors if anchor.frame in frames}

    def close(self) -> None:
        """After the run, whose last lines may have changed something too."""
        self._anchors.clear()
        try:
            self._shared.notice_changes(has_ended=True)
        except Unseen as unseen:
            self._sight.shared, self._sight.obstacle = None, str(unseen)

    def drop_anchor(self, frame: FrameType, number: int) -> bool:
        """Let the request that `frame` is making stand for all that lies beneath C code, if it can."""
        try:
            levels = self._sight.levels(frame, is_calling=True)
            base = levels[-1].frame
            if len(levels) == 1 or base.f_code is self._sight.root or base.f_code.co_flags & CO_GENERATOR:
                return False  # the C code beneath a generator moves on at each yield
            self._anchors.append(Anchor(number, base, self._draw(levels, [], is_whole=False)[1]))
        except Unseen:
            return False
        return True

    def variables(self, frame: FrameType) -> Iterator[tuple[str, bytes]]:
        """A picture of each variable by itself, to find out which one keeps changing."""
        self._shared.notice_changes()
        named = [(self._shared.names[id(each)], shared_contents(each)) for each in self._shared.changing]
        while frame.f_code is not self._sight.root and frame.f_back is not None:
            frame = frame.f_back
            flow = self._sight.flow(frame.f_code)
            site = flow.sites.get(frame.f_lasti)
            if site is not None and not is_machinery(frame.f_code.co_filename):
                stack = site.beneath if site.name in _CALLS else 0
                names = [*flow.variables, *["the iterator of a for loop"] * stack]
                named += zip(names, self._state_of(Level(frame, stack), []), strict=True)
        for name, value in named:
            try:
                yield name, self._walk([value], [], [])[0]
            except Unseen:
                continue

    def _draw(self, levels: list[Level], more: list[Any], is_whole: bool) -> tuple[bytes, list[Any]]:
        self._shared.notice_changes()
        error = sys.exc_info()[1]
        if error is self._callers_error:
            error = None
        elif any(level.frame.f_code.co_flags & CO_GENERATOR for level in levels):
            raise Unseen("a generator that runs while an exception is handled")  # it may hide another
        roots = [
            error,
            self._shared.epoch,
            len(more),
            *more,
            *(tuple(shared_contents(each)) for each in self._shared.changing),
        ]
        if self._shared.counts_steps or any(
            self._sight.flow(each.frame.f_code).reads_steps for each in levels
        ):
            roots.append(self._port.steps)
        unread: list[Any] = []
        for level in levels:
            roots += self._place_of(level.frame)
            roots += self._state_of(level, unread if is_whole else None)
        return self._walk(roots, unread, [level.frame for level in levels])

    def _place_of(self, frame: FrameType) -> list[int]:
        if not self._shared.has_read(frame.f_code, frame.f_globals):
            raise Unseen(f"the globals of {frame.f_code.co_name}")
        site = self._sight.flow(frame.f_code).sites.get(frame.f_lasti)
        return [self._sight.identity(frame.f_code), id(frame.f_globals), site.place if site else -1]

    def _state_of(self, level: Level, unread: list[Any] | None) -> list[Any]:
        """Its slots, with the dead ones emptied. With no list for `unread` cells and counters, those stay."""
        frame, stack = level
        count, site = len(self._sight.flow(frame.f_code).variables), self._sight.site(frame)
        values = slots.objects(slots.addresses(frame, count + stack))
        for slot in range(count - len(frame.f_code.co_freevars)):
            kind = type(values[slot])
            if site.live >> slot & 1 and not (site.tallies >> slot & 1 and kind is int):
                continue
            if kind is CellType and unread is not None:
                unread.append(values[slot])
                values[slot] = EMPTY
            elif kind not in (CellType, GeneratorType):  # a generator may act when it is dropped
                values[slot] = EMPTY
        for slot in site.unread_iterators:
            if (
                unread is not None
                and count + slot < len(values)
                and _only_counts(counter := values[count + slot], self._shared)
            ):
                unread.append(counter)
                values[count + slot] = EMPTY
        return values

    def _walk(
        self, values: list[Any], unread: list[Any], running: list[FrameType]
    ) -> tuple[bytes, list[Any]]:
        """The picture of these values, and the objects in it. Equal pictures have the same aliases, too."""
        shared, drivers, identity = self._shared, self._drivers, self._sight.identity
        marks: list[Any] = []
        numbers: dict[int, int] = {}
        reached = []
        for value in values:  # it grows meanwhile
            kind, address = type(value), id(value)
            if kind in ATOMS:
                marks.append(value)
            elif kind is tuple and (len(value) <= _LONG_TUPLE or address not in shared.names):
                marks.append((len(value),))
                values += value
            elif address in shared.names or value is EMPTY:
                marks.append((_KNOWN, address))
            elif address in drivers:
                marks.append((_DRIVER, drivers[address]))
            elif address in numbers:
                marks.append((_AGAIN, numbers[address]))
            elif kind not in _COMMON and shared.is_constant(value):
                marks.append((_KNOWN, identity(value)))
            else:
                within = self._within(value, running)
                numbers[address] = len(numbers)
                reached.append(value)
                marks.append((_NEW, identity(kind), len(within)))
                values += within
            if len(values) > _MOST_OBJECTS:
                raise Unseen(f"more than {_MOST_OBJECTS:,} objects")
        # Nobody will read these through their frames, but it matters what else a change to them reaches.
        marks += [numbers.get(id(each)) for each in unread]
        return marshal.dumps(marks, 2), reached  # later versions also record which atoms are one object

    def _within(self, value: Any, running: list[FrameType]) -> list[Any]:
        kind = type(value)
        if kind is GeneratorType:
            return self._generator(value, running)
        if kind is Port:
            return [value.size]
        if kind is FunctionType and not self._shared.has_read(value.__code__, value.__globals__):
            raise Unseen(f"the globals of {value.__name__}")
        if kind not in _COMMON and id(kind) not in self._shared.names and not self._shared.is_constant(kind):
            raise Unseen(f"the class {kind.__name__}, which the process made")
        if isinstance(value, type):
            raise Unseen(f"the class {value.__name__}, which the process made")
        return contents(value)

    def _generator(self, generator: Any, running: list[FrameType]) -> list[Any]:
        frame = generator.gi_frame
        if frame is None:
            return []
        if generator.gi_running:  # if it is not among these frames, it is beneath the anchor
            return [running.index(frame) if frame in running else None]
        flow = self._sight.flow(frame.f_code)
        site = flow.sites.get(frame.f_lasti)
        if frame.f_lasti < 0 or (site and site.is_before_the_body):
            return [*self._place_of(frame), *slots.objects(slots.addresses(frame, len(flow.variables)))]
        if site and site.name in ("YIELD_VALUE", "RESUME"):
            stack = site.depth - 1
        elif site and site.next_name == "YIELD_FROM":  # Python 3.10 steps back, to run it again
            stack = site.depth
        else:
            raise Unseen(f"the generator {generator.__name__}")
        handling = [each for each in gc.get_referents(generator) if isinstance(each, BaseException)]
        return [*self._place_of(frame), *self._state_of(Level(frame, stack), None), *handling]


_COMMON = frozenset([list, dict, set, CellType, FunctionType, MethodType, GeneratorType, Port])


@lru_cache(512)
def _flow_of(code: CodeType, identity: int) -> Flow:
    """Equal code is not enough: a flow keeps its own alive, so that no other gets its identity."""
    return Flow(code)


def _only_counts(iterator: Any, shared: Shared) -> bool:
    """Whether it never ends, and runs no code."""
    return (
        type(iterator) is itertools.count
        and id(iterator) not in shared.names
        and all(type(each) is int or each is itertools.count for each in gc.get_referents(iterator))
    )


def _runs(address: int, frame: FrameType) -> bool:
    """Whether the object at this address is the generator that runs in this frame."""
    (value,) = slots.objects([address])
    return type(value) is GeneratorType and value.gi_frame is frame


def _is_function_of(called: Any, frame: FrameType) -> bool:
    function = called.__func__ if type(called) is MethodType else called
    if type(function) is FunctionType:
        return function.__code__ is frame.f_code
    # While a bound method runs, Python 3.10 lends its slot to `self`.
    is_method = frame.f_code.co_argcount > 0 and not frame.f_code.co_flags & CO_GENERATOR
    return is_method and not callable(called) and slots.addresses(frame, 1) == [id(called)]
