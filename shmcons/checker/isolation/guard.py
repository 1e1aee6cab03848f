"""Runs a user's code so that it is refused, with the variable and the line, if it is not isolated."""

import linecache
import random
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context
from types import FrameType, MethodType, ModuleType
from typing import Any, TypeVar, cast

from shmcons.algorithms.base import Judged
from shmcons.algorithms.places import is_generated, is_machinery, is_standard
from shmcons.algorithms.setup import Setup
from shmcons.catalogue.setups import BitConsensus
from shmcons.checker.fingerprint.libraries import is_library, library_of
from shmcons.checker.fingerprint.members import assign, members
from shmcons.checker.fingerprint.shared import CACHED_FUNCTION, SharedObjects
from shmcons.checker.isolation import outside
from shmcons.checker.isolation.caches import is_a_cached_property, only_caches
from shmcons.checker.isolation.outside import Objection
from shmcons.checker.isolation.snapshot import Change, Snapshot
from shmcons.checker.isolation.stand_ins import StandIn, replaying, unwatched_functions, with_stand_ins
from shmcons.checker.replay import ReplayPort

Result = TypeVar("Result")
Line = tuple[str, int]

_CACHE_IMMUTABLES = "cache only what cannot change, such as a tuple, and only for arguments that cannot"
_BE_DETERMINISTIC = "a spec must be deterministic, so let its results follow from self and the arguments"


class Refused(BaseException):
    """Unwinds the user's code, past any `except Exception`."""


def guard_processes(setup: Setup) -> "Guard":
    kind = _BuiltInGuard if isinstance(setup.algorithm, Judged) else Guard
    roots: dict[str, object] = {"self": setup.algorithm, "the port's class": ReplayPort}
    if isinstance(setup.algorithm, BitConsensus) and isinstance(setup.algorithm.propose, MethodType):
        roots = {**roots, "self": setup.algorithm.propose.__self__, "the algorithm": setup.algorithm}
    return kind(roots, "a process")


def guard_spec(factory: Callable[[], object]) -> "Guard":
    return _SpecGuard({"spec": factory}, "the spec")


class Guard:
    """For all the replays of one algorithm, or all the calls of one spec."""

    def __init__(self, roots: dict[str, object], subject: str) -> None:
        self.shared = SharedObjects(roots)
        self._subject = subject
        self._doubt: str | None = None
        self._found: tuple[Objection, Line | None] | None = None
        self._refuse_unshareable()
        self._doubt_unseen_calls()
        self._stand_ins = [
            (holder, key, member, stand_in)
            for holder in self.shared.holders
            for key, member in members(holder).items()
            if id(member) in self.shared.names and (stand_in := with_stand_ins(member)) is not member
        ]
        for *_, member, stand_in in self._stand_ins:
            self.shared.names[id(stand_in)] = self.shared.names[id(member)]
        with self._standing_in():
            self._take_snapshot()

    @property
    def doubt(self) -> str | None:
        """Why nothing may pass, if something could not be guarded."""
        if self.shared.unknown is not None:
            return f"the checker cannot tell whether {self._subject} changes {self.shared.unknown}"
        return self._doubt

    def run(self, replay: Callable[[], Result], again: Callable[[], object] | None = None) -> Result:
        """If `replay` changes something, that is undone, and `again` repeats it so that we find the line."""
        with self._standing_in():
            self._accept_others_changes()
            # Each has a context of its own, since setting a context variable cannot be undone.
            result = copy_context().run(self._attempt, replay)
            if self._found is None:
                return cast(Result, result)
            (objection, line), self._found = self._found, None
            line = line or copy_context().run(self._find_the_line, again or replay)
        # A change that cannot be undone may not happen a second time.
        line = line or self.shared.first_line(objection.variable)
        raise self._refusal(objection, line)

    def is_isolated(self) -> bool:
        """So far. A replay asks this wherever another process could take a step, and stops if not."""
        if self._found is None and (changes := self._forbidden_changes()):
            self._found = self._object_to(changes[0]), None
        return self._found is None

    def _attempt(self, replay: Callable[[], Result]) -> Result | None:
        with suppress(Refused):
            with self._refusing_calls():
                result = replay()
            self.is_isolated()
            return result
        return None

    def _take_snapshot(self) -> None:
        self._snapshot = Snapshot(self.shared)
        self._needs_a_hook = self._may_be_refused_a_call()

    def _may_be_refused_a_call(self) -> bool:
        words = self.shared.words
        # Until a module has imported a member lazily, we cannot tell which library that is from.
        modules = (each for each in self.shared.holders if type(each) is ModuleType)
        awaits_an_import = any(words.intersection(dir(each)) - vars(each).keys() for each in modules)
        return awaits_an_import or outside.may_call_outside(self.shared.libraries, words)

    def _object_to_builtin(self, called: Any) -> Objection | None:
        return outside.objection_to_builtin(called)

    def _forbidden_changes(self) -> list[Change]:
        changes = self._snapshot.changes()
        forbidden = [each for each in changes if not only_caches(each, self.shared)]
        if changes and not forbidden:
            self._adopt(changes)
        return forbidden

    def _accept_others_changes(self) -> None:
        """What changed between two replays is a judge's doing, or another thread's."""
        changes = self._snapshot.changes()
        for change in changes:
            name = self._name(change)
            if not only_caches(change, self.shared) and self.shared.first_line(name):
                self._doubt = f"{name} changed during the search, and {self._subject} may read it"
        if changes:
            self._adopt(changes)

    def _adopt(self, changes: list[Change]) -> None:
        for change in changes:
            if change.key in self.shared.words or change.key == "":
                self.shared.add(change.now, self._name(change))
        self._take_snapshot()

    def _name(self, change: Change) -> str:
        if id(change.holder) in self.shared.names:
            return self.shared.name_of(change.holder, change.key or "")
        return f"the attribute {change.key} of {change.holder!r}"

    def _object_to(self, change: Change) -> Objection:
        name, holder = self._name(change), change.holder
        if isinstance(holder, random.Random) or (library_of(holder) or "").startswith("numpy.random"):
            return Objection(f"uses the random generator of {name}", outside.TAKE_RANDOMNESS)
        if type(holder) is CACHED_FUNCTION or is_a_cached_property(change):
            return Objection(f"leaves something that can change in the cache of {name}", _CACHE_IMMUTABLES)
        return Objection(f"changes {name}", outside.KEEP_IN_REGISTERS, name)

    def _refuse_unshareable(self) -> None:
        """This cannot wait for a change, since taking a lock may block for ever."""
        for name, kind in self.shared.unshareable:
            if line := self.shared.first_line(name):
                is_a_generator = kind == "builtins.generator"
                advice = outside.KEEP_IN_REGISTERS if is_a_generator else outside.USE_THE_LAYOUTS
                kind = kind.removeprefix("builtins.").replace("thread.lock", "threading.Lock")
                raise self._refusal(Objection(f"uses {name}, a {kind},", advice), line)
            self._doubt = f"the checker cannot tell whether {self._subject} uses {name}, a {kind}"

    def _doubt_unseen_calls(self) -> None:
        """Where no stand-in can go, the hook sees only the calls that Python code makes."""
        if clock := outside.hidden_clock(self.shared.libraries, self.shared.words):
            self._doubt = f"the checker cannot tell whether {self._subject} reads a clock, with {clock}"
        for holder in self.shared.holders:
            for each in unwatched_functions(holder):
                called = f"{each.__name__}, which is in {self.shared.names[id(holder)]}"
                self._doubt = f"the checker cannot tell whether {self._subject} calls {called}"

    def _refusal(self, objection: Objection, line: Line | None) -> ValueError:
        deed, where = objection.deed, ""
        if line is not None:
            text = linecache.getline(*line).strip()
            where = f" at {line[0]}, line {line[1]}" + (f" ({text})" if text else "")
        said = f"{deed}{where}" if where else deed.rstrip(",")
        return ValueError(f"{self._subject} {said}. A search cannot follow that: {objection.advice}")

    def _find_the_line(self, replay: Callable[[], object]) -> Line | None:
        """Looks for the change again after each line, which is too slow for any other replay."""
        last: Line | None = None
        culprit: Line | None = None

        def trace(frame: FrameType, event: str, _: object) -> Any:
            nonlocal last, culprit
            if not _is_the_users(frame):
                return None
            if culprit is None and last is not None and self._forbidden_changes():
                culprit = last
            if event == "line":
                last = frame.f_code.co_filename, frame.f_lineno
            elif event == "return" and (caller := next(_callers(frame), None)):
                last = caller.f_code.co_filename, caller.f_lineno
            return trace if culprit is None else None

        debugger = sys.gettrace()
        self._undo()
        try:
            sys.settrace(trace)
            with suppress(Refused, Exception):
                replay()
        finally:
            sys.settrace(debugger)
            self._found = None
            self._undo()
        return culprit

    def _undo(self) -> None:
        changes = self._snapshot.changes()
        self._snapshot.undo(changes)
        for change in changes:
            if type(change.holder) is CACHED_FUNCTION:
                change.holder.cache_clear()
        self._take_snapshot()

    @contextmanager
    def _standing_in(self) -> Iterator[None]:
        was_on = getattr(replaying, "is_on", False)
        try:
            replaying.is_on = True
            for holder, key, _, stand_in in self._stand_ins:
                assign(holder, key, stand_in)
            yield
        finally:
            for holder, key, member, _ in self._stand_ins:
                assign(holder, key, member)
            replaying.is_on = was_on

    @contextmanager
    def _refusing_calls(self) -> Iterator[None]:
        """The hook is slow, and takes the place of any profiler, so only code that may need it gets it."""
        if not self._needs_a_hook:
            yield
            return
        profiler: Any = sys.getprofile()
        try:
            sys.setprofile(self._on_call)
            yield
        finally:
            sys.setprofile(profiler if callable(profiler) else None)
            if hasattr(profiler, "enable"):  # cProfile's is no function
                profiler.enable()

    def _on_call(self, frame: FrameType, event: str, called: Any) -> None:
        is_by_a_stand_in = event == "c_call" and frame.f_code is StandIn.__call__.__code__
        caller = frame.f_back if event == "call" or is_by_a_stand_in else frame
        if caller is None:
            return
        # Logging names the clock that it reads. A library that does not was handed the function.
        was_handed_on = is_by_a_stand_in and called.__name__ not in caller.f_code.co_names
        if id(caller.f_code) not in self.shared.codes and not was_handed_on:
            return
        if event == "call" and is_library(frame.f_globals):
            objection = outside.objection(frame.f_globals["__name__"], frame.f_code.co_name)
        elif event == "c_call":
            objection = self._object_to_builtin(called)
        else:
            return
        if objection is not None:
            caller = caller if _is_the_users(caller) else next(_callers(caller), caller)
            self._found = self._found or (objection, (caller.f_code.co_filename, caller.f_lineno))
            raise Refused


class _BuiltInGuard(Guard):
    """The built-in parts take tens of thousands of replays. Unless they call a user's code, we trust them."""

    def run(self, replay: Callable[[], Result], again: Callable[[], object] | None = None) -> Result:
        return super().run(replay, again) if self.shared.codes else replay()

    def is_isolated(self) -> bool:
        return not self.shared.codes or super().is_isolated()


class _SpecGuard(Guard):
    """The judge works on copies of a spec. A copy has another address, and its sets pop in another order."""

    def _may_be_refused_a_call(self) -> bool:
        return super()._may_be_refused_a_call() or not self.shared.words.isdisjoint(["id", "pop"])

    def _object_to_builtin(self, called: Any) -> Objection | None:
        if called is id:
            return Objection("takes an object's address", "")
        if called.__name__ == "pop" and isinstance(called.__self__, set) and len(called.__self__) > 1:
            return Objection("pops an arbitrary member of a set", "")
        return super()._object_to_builtin(called)

    def _refusal(self, objection: Objection, line: Line | None) -> ValueError:
        return super()._refusal(objection._replace(advice=_BE_DETERMINISTIC), line)


def _is_the_users(frame: FrameType) -> bool:
    file = frame.f_code.co_filename
    return not (is_machinery(file) or is_standard(file) or is_generated(frame))


def _callers(frame: FrameType) -> Iterator[FrameType]:
    return filter(_is_the_users, (each for each, _ in traceback.walk_stack(frame.f_back)))
