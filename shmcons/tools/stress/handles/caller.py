"""Puts one process's calls of a handle under the faults of a real run.

Each source line of the handle is a step, at which the worker may yield, or be killed or stopped. At one line
it may also take a signal, whose handler does one of the things that programs do to a library.
"""

import os
import pickle
import signal
import sys
import time
from collections import Counter
from collections.abc import Callable, Collection
from contextlib import suppress
from random import Random
from types import FrameType
from typing import Any, NamedTuple, TypeVar

from shmcons.algorithms.port import AlgorithmPort
from shmcons.blocks.folder import current_folder
from shmcons.errors import BlockError, Error, NoRoomError, SeatError
from shmcons.live.block import NAME_PREFIX
from shmcons.live.lifetime import die_with
from shmcons.live.memory_file import memory_file

T = TypeVar("T")

HANDLERS = INTERRUPT, REENTER, FORK, DAEMONISE = "interrupts", "reentries", "forks", "daemonisings"


class Script(NamedTuple):
    """A process's input."""

    number: int
    seed: int
    value: str
    may_wait: bool
    """Whether the others can be in its way."""
    handler: str | None
    line: int
    """Of its whole life, counting from 1: where the handler runs."""


class Life(NamedTuple):
    """What a process returns."""

    script: Script
    """So that two lives are never equal."""
    findings: tuple[Any, ...]
    counts: tuple[tuple[str, int], ...]
    harm: str | None


class Caller:
    def __init__(self, port: AlgorithmPort, step: int, files: Collection[str]) -> None:
        """It loads the register `step` before each line that runs in these source files."""
        self.port, self._step, self._files = port, step, files
        self.script: Script = port.input
        self.draw = Random(self.script.seed)
        self.findings: list[Any] = []
        self.counts = Counter[str]()
        self.reenter: Callable[[], object] = lambda: None
        """What the handler REENTER calls."""
        self.on_line: Callable[[FrameType], object] = lambda _: None
        self.on_fork: Callable[[Any, Any], object] = lambda *_: None
        """Told what a forked child's call returned, and what this process's did or raised."""
        self._lines = 0
        self._interrupt: BaseException | None = None
        self._child: int | None = None
        self._own_files: dict[int, os.stat_result] = {}

    def live(self, work: Callable[["Caller"], object]) -> Life:
        handlers: dict[str | None, Callable[[], None]] = {
            INTERRUPT: self._raise,
            REENTER: self._reenter,
            FORK: self._fork,
            DAEMONISE: self._take_over_descriptors,
        }
        earlier = signal.signal(signal.SIGALRM, lambda *_: handlers[self.script.handler]())
        try:
            work(self)
        finally:
            signal.signal(signal.SIGALRM, earlier)
        # So that the handles close what they think is their own.
        self._interrupt, self.reenter, self.on_line = None, lambda: None, lambda _: None
        harm = None if all(map(self._is_untouched, self._own_files)) else "a file of the program's was harmed"
        return Life(self.script, tuple(self.findings), tuple(self.counts.items()), harm)

    def step(self) -> None:
        self.port.load(self._step)

    def until_done(self, call: Callable[[], T]) -> T:
        return self.port.wait_until(lambda: self.attempt(call))  # type: ignore[return-value]

    def attempt(self, call: Callable[[], T]) -> T | None:
        """None if the call was interrupted, would have to wait, or was rightly refused."""
        outcome: T | BaseException
        lines_before = self._lines
        try:
            sys.settrace(self._trace)
            outcome = call()
        except BaseException as error:
            outcome = error
        finally:
            sys.settrace(None)
        handler = self.script.handler if lines_before < self.script.line <= self._lines else None
        if self._child == 0:
            self._answer_parent(outcome)
        if self._child:  # now, or a seat that the child holds would look like a deadlock
            self._hear_child(self._child, outcome)
        if not isinstance(outcome, BaseException):
            if handler == INTERRUPT:
                raise Error("an interrupt was swallowed")
            return outcome
        if isinstance(outcome, KeyboardInterrupt):
            self._interrupt = outcome  # its traceback lives on, and must hold nothing
        elif not self._is_excused(outcome, handler):
            raise outcome
        outcome = None  # type: ignore[assignment]  # or its traceback and this frame would keep each other
        time.sleep(0.001)  # or a stopped holder would be resumed before anyone could depose it
        return None

    def _is_excused(self, error: BaseException, handler: str | None) -> bool:
        if isinstance(error, SeatError | TimeoutError):
            return self.script.may_wait
        return handler == DAEMONISE and isinstance(error, BlockError) and not isinstance(error, NoRoomError)

    def _trace(self, frame: FrameType, event: str, _: object) -> Any:
        if frame.f_code.co_filename not in self._files:
            return None
        if event == "line" and self._child != 0:  # the run's port is the parent's
            self.step()
            self._lines += 1
            self.on_line(frame)
            if self.script.handler and self._lines == self.script.line:
                self.counts[self.script.handler] += 1
                signal.raise_signal(signal.SIGALRM)
        return self._trace

    def _raise(self) -> None:
        raise KeyboardInterrupt

    def _reenter(self) -> None:
        try:
            self.reenter()
        except (SeatError, TimeoutError):
            if not self.script.may_wait:
                raise

    def _fork(self) -> None:
        parent, self._pipe = os.getpid(), os.pipe()
        self._child = os.fork()
        if self._child:
            os.close(self._pipe[1])
        else:
            die_with(parent)
            time.sleep(self.draw.uniform(0, 0.004))  # the seat may well be another's by then

    def _answer_parent(self, outcome: object) -> None:
        try:
            os.write(self._pipe[1], pickle.dumps(outcome))
        finally:
            os._exit(0)

    def _hear_child(self, child: int, own_outcome: object) -> None:
        with open(self._pipe[0], "rb") as pipe:
            outcome = pickle.load(pipe)
        os.waitpid(child, 0)
        self._child = None
        if not isinstance(outcome, BaseException):
            self.on_fork(outcome, own_outcome)
        elif not isinstance(outcome, SeatError):
            raise outcome

    def _take_over_descriptors(self) -> None:
        """As a daemon that closes everything and then opens its files. The run's own descriptors stay."""
        for number in map(int, os.listdir("/proc/self/fd")):
            with suppress(FileNotFoundError):
                path = os.readlink(f"/proc/self/fd/{number}")
                if path.startswith(current_folder()) and NAME_PREFIX not in path:
                    with open(memory_file("the program's"), "rb") as file:
                        self._own_files[number] = os.fstat(os.dup2(file.fileno(), number))

    def _is_untouched(self, number: int) -> bool:
        try:
            status = os.fstat(number)
            os.close(number)
        except OSError:
            return False
        return os.path.samestat(status, self._own_files[number]) and status.st_size == 0
