"""Real calls of one named agreement, as an algorithm, so that a real run's faults strike inside them.

Each line of the handle is a step, at which the worker may yield, or be killed or stopped. At one line it may
also take a signal, whose handler does one of the things that programs do to a library.
"""

import os
import pickle
import secrets
import signal
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from random import Random
from types import FrameType
from typing import Any, NamedTuple

from shmcons.algorithms.agreement import find_disagreement
from shmcons.algorithms.base import Judged, Standing
from shmcons.algorithms.port import AlgorithmPort
from shmcons.blocks import janitor, named
from shmcons.blocks.block import DIRECTORY
from shmcons.errors import BlockError, Error, NoRoomError, SeatError
from shmcons.handles.agreement import handle
from shmcons.handles.agreement.decision import Decision
from shmcons.live.lifetime import die_with
from shmcons.live.memory_file import memory_file
from shmcons.protocols.values import reduction
from shmcons.registers.layout import Layout
from shmcons.tools.stress.lines import at_each_line

HANDLERS = INTERRUPT, REENTER, FORK, DAEMONISE = "interrupts", "reentries", "forks", "daemonisings"
LINES = 90  # about how many a call runs

_FILES = {named.__file__, handle.__file__, reduction.__file__}


class Call(NamedTuple):
    value: str
    seed: int
    may_wait: bool
    """Whether the others can hold every seat."""
    handler: str | None = None
    line: int = 0


class Answer(NamedTuple):
    """What one call of `propose` returned."""

    proposed: str
    value: Any
    won: bool


class Life(NamedTuple):
    call: Call
    """So that two lives are never equal."""
    answers: tuple[Answer, ...]
    handled: str | None
    """The call's handler, if its line was reached."""
    contested: bool
    harm: str | None


class NamedCalls(Judged):
    """Each process has a Call for its input, and returns a Life."""

    typical_steps = LINES

    def __init__(self, procs: int, layout: Layout, *, name: str, settings: dict[str, Any]) -> None:
        self.name, self.settings = name, settings
        self.step = layout.add("LINE").start

    def process(self, port: AlgorithmPort, seat: int) -> Life:
        with ExitStack() as cleanup:
            return _Caller(self, port, cleanup).live()

    def judge(self, standing: Standing) -> str | None:
        lives: list[Any] = list(standing.returned)
        calls: list[Any] = list(standing.inputs)
        answers = [answer for life in lives for answer in life.answers]
        winners = [answer for answer in answers if answer.won]
        if harm := next((life.harm for life in lives if life.harm), None):
            return str(harm)
        if reason := find_disagreement((each.value for each in answers), [call.value for call in calls]):
            return reason
        if len(winners) > 1:
            return f"{len(winners)} calls all won"
        if winners and winners[0].value != winners[0].proposed:
            return "a call won with a value that it did not propose"
        return None


@cache
def launchers_name() -> str:
    """A name for one run after another. Its last block goes when this process and its workers end."""
    name = f"shmcons stress {secrets.token_hex(8)}"
    janitor.watch(named.path_of(name))
    return name


class _Caller:
    def __init__(self, algorithm: NamedCalls, port: AlgorithmPort, cleanup: ExitStack) -> None:
        self._algorithm, self._port, self._cleanup = algorithm, port, cleanup
        self._call: Call = port.input
        self._draw = Random(self._call.seed)
        self._lines, self._lines_to_nap = 0, self._draw.randint(8, 20)  # about where the shortcut lies
        self._agreement: handle.Agreement | None = None
        self._answers: list[Answer] = []
        self._handled: str | None = None
        self._contested = False
        self._interrupt: BaseException | None = None
        self._child: int | None = None
        self._own_files: dict[int, os.stat_result] = {}

    def live(self) -> Life:
        handlers: dict[str | None, Callable[[], None]] = {
            INTERRUPT: self._raise,
            REENTER: self._reenter,
            FORK: self._fork,
            DAEMONISE: self._take_over_descriptors,
        }
        earlier = signal.signal(signal.SIGALRM, lambda *_: handlers[self._call.handler]())
        self._cleanup.callback(signal.signal, signal.SIGALRM, earlier)
        decision = self._port.wait_until(self._try)
        assert decision
        self._answers.append(Answer(self._call.value, *decision))
        self._agreement = self._interrupt = None  # so that the handle closes what it thinks is its own
        harm = None if all(map(self._is_untouched, self._own_files)) else "a file of the program's was harmed"
        return Life(self._call, tuple(self._answers), self._handled, self._contested, harm)

    def _try(self) -> Decision | None:
        """None if the call must be made again."""
        outcome: Decision | BaseException
        handled = self._handled
        try:
            with at_each_line(_FILES, self._on_line):
                outcome = self._propose()
        except BaseException as error:
            outcome = error
        if self._child == 0:
            self._answer_parent(outcome)
        if self._child:  # now, or a seat that the child holds would look like a deadlock
            self._hear_child(self._child, isinstance(outcome, Decision) and outcome.won)
        if isinstance(outcome, Decision):
            if self._handled == INTERRUPT and not handled:
                raise Error("an interrupt was swallowed")
            return outcome
        if isinstance(outcome, KeyboardInterrupt):
            self._interrupt = outcome  # its traceback lives on, and must hold no seat
        elif not self._is_excused(outcome, is_new=not handled):
            raise outcome
        return None

    def _is_excused(self, error: BaseException, is_new: bool) -> bool:
        if isinstance(error, SeatError):
            return self._call.may_wait
        is_refusal = isinstance(error, BlockError) and not isinstance(error, NoRoomError)
        return is_refusal and is_new and self._handled == DAEMONISE

    def _propose(self) -> Decision:
        if self._agreement is None:
            self._agreement = handle.Agreement(self._algorithm.name, timeout=0, **self._algorithm.settings)
        return self._agreement.propose(self._call.value)

    def _on_line(self, frame: FrameType) -> None:
        if self._child == 0:  # the run's port is the parent's
            return
        self._port.load(self._algorithm.step)
        self._lines += 1
        self._contested |= frame.f_code is reduction.Instances.__call__.__code__
        if frame.f_code.co_filename == reduction.__file__:
            self._lines_to_nap -= 1
            if self._lines_to_nap == 0:  # so that the others catch up, and contest
                time.sleep(self._draw.uniform(0, 0.004))
        if self._call.handler and self._lines == self._call.line:
            self._handled = self._call.handler
            signal.raise_signal(signal.SIGALRM)

    def _raise(self) -> None:
        raise KeyboardInterrupt

    def _reenter(self) -> None:
        try:
            self._answers.append(Answer(self._call.value, *self._propose()))
        except SeatError:
            if not self._call.may_wait:
                raise

    def _fork(self) -> None:
        parent, self._pipe = os.getpid(), os.pipe()
        self._child = os.fork()
        if self._child:
            os.close(self._pipe[1])
        else:
            die_with(parent)
            time.sleep(self._draw.uniform(0, 0.004))  # the seat may well be another's by then

    def _answer_parent(self, outcome: Decision | BaseException) -> None:
        try:
            os.write(self._pipe[1], pickle.dumps(outcome))
        finally:
            os._exit(0)

    def _hear_child(self, child: int, has_won: bool) -> None:
        with open(self._pipe[0], "rb") as pipe:
            outcome = pickle.load(pipe)
        os.waitpid(child, 0)
        self._child = None
        if isinstance(outcome, Decision):
            # A fork after the last store copies a finished call, and so its `won`.
            self._answers.append(Answer(self._call.value, outcome.value, outcome.won and not has_won))
        elif not isinstance(outcome, SeatError):
            raise outcome

    def _take_over_descriptors(self) -> None:
        """As a daemon that closes everything and then opens its files. The run's own descriptors stay."""
        for number in map(int, os.listdir("/proc/self/fd")):
            with suppress(FileNotFoundError):
                if os.readlink(f"/proc/self/fd/{number}").startswith(DIRECTORY):
                    with open(memory_file("the program's"), "rb") as file:
                        self._own_files[number] = os.fstat(os.dup2(file.fileno(), number))

    def _is_untouched(self, number: int) -> bool:
        try:
            status = os.fstat(number)
            os.close(number)
        except OSError:
            return False
        return os.path.samestat(status, self._own_files[number]) and status.st_size == 0
