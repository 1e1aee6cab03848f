"""One seeded run of real callers on a fresh name, with kills and stops inside their calls.

A call that meets nobody is over in microseconds, so each caller pauses at random between the lines of the
code under test. That makes callers overlap, and lets a fault strike at any line, in creation too. A fault
aimed at a compiled binary instance is sent by the parent instead, and lands wherever the caller then is.
"""

import json
import os
import random
import secrets
import select
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from multiprocessing import resource_tracker
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

from shmcons.blocks import block, named, seats
from shmcons.errors import IncompleteError, NoRoomError
from shmcons.handles.agreement import handle as agreement
from shmcons.handles.agreement.plan import new_plan
from shmcons.live.lifetime import end_children, fork_child
from shmcons.protocols.binary.registry import BUILT_IN
from shmcons.protocols.values import reduction

PATIENCE = 30.0  # seconds without news from any caller, after which the run has hung

_STAGE_OF_FILE = {
    named.__file__: "opening",
    block.__file__: "opening",
    seats.__file__: "seat",
    agreement.__file__: "handle",
    reduction.__file__: "reduction",
}
_AIMS = [("opening", 50), ("seat", 18), ("reduction", 22), ("reduction", 45), ("instance", 2)]
"""A stage, and about how many lines a caller runs in it (for "instance": how many it enters)."""


class NamedRun(NamedTuple):
    callers: int
    seats: int
    kills: int
    """Only those that struck before the caller had answered; the same goes for stops."""
    stops: int
    violation: str | None
    hang: str | None
    contested: int = 0
    """Callers that answered after running binary instances."""
    block: bytes = b""
    """The block's bytes, after a failure."""


class _Caller(NamedTuple):
    value: str
    seed: int
    fault: signal.Signals | None = None
    stage: str = ""
    line: int = 0


def stress_agreement(seed: int) -> NamedRun:
    """The seed draws the callers, the settings and the faults. The OS still picks who runs."""
    draw = random.Random(seed)
    settings: dict[str, Any] = {"procs": draw.choice([1, 2, 2, 3, 3, 4, 5, 8])}
    settings |= {"protocol": draw.choice(list(BUILT_IN)), "timeout": 2 * PATIENCE}
    callers = _draw_callers(draw)
    new_plan({key: settings[key] for key in ("procs", "protocol")})  # once here, not in every fork
    with _fresh_name() as name, ExitStack() as cleanup:
        crowd = _Crowd(cleanup, name, settings, callers)
        hang = crowd.run(draw)
        violation, path = _find_violation(callers, crowd.answers), Path(named.path_of(name))
        remains = path.read_bytes() if (violation or hang) and path.exists() else b""
    kills, stops = (crowd.struck.count(fault) for fault in (signal.SIGKILL, signal.SIGSTOP))
    return NamedRun(len(callers), settings["procs"], kills, stops, violation, hang, crowd.contested, remains)


def _draw_callers(draw: random.Random) -> list[_Caller]:
    """The last one meets no fault, and starts only when the others are done."""
    count, fault_odds = draw.randint(2, 7), draw.choice([0, 0.3, 0.6, 0.9])
    values = [f"{index}," * draw.randint(1, 40) for index in range(count)]
    if draw.random() < 0.2:
        values = draw.choices(values[:2], k=count)
    callers = []
    for value in values:
        fault = draw.choice([signal.SIGKILL, signal.SIGSTOP]) if draw.random() < fault_odds else None
        stage, lines = draw.choice(_AIMS)
        callers.append(_Caller(value, draw.getrandbits(64), fault, stage, draw.randint(1, lines)))
    return [*callers, _Caller("late", draw.getrandbits(64))]


def _find_violation(callers: list[_Caller], answers: dict[int, agreement.Decision]) -> str | None:
    values = sorted({repr(answer.value) for answer in answers.values()})
    winners = sorted(index for index, answer in answers.items() if answer.won)
    if len(values) > 1:
        return f"agreement is broken: callers got {' and '.join(values)}"
    if values and all(repr(caller.value) != values[0] for caller in callers):
        return f"validity is broken: callers got {values[0]}, which nobody proposed"
    if len(winners) > 1:
        return f"callers {winners} all won"
    if winners and answers[winners[0]].value != callers[winners[0]].value:
        return f"caller {winners[0]} won with a value that it did not propose"
    if not winners and len(answers) == len(callers):
        return "every caller returned, and none won"
    return None


@contextmanager
def _fresh_name() -> Iterator[str]:
    """A name whose block goes at the end. If we are killed first, the resource tracker removes it."""
    name = f"shmcons stress {secrets.token_hex(8)}"
    path = named.path_of(name)
    tracked = path.removeprefix(block.DIRECTORY), "shared_memory"
    resource_tracker.register(*tracked)
    try:
        yield name
    finally:
        with suppress(FileNotFoundError):
            os.unlink(path)
        resource_tracker.unregister(*tracked)


class _Crowd:
    """The parent's side: it starts the callers, and hears from them through one pipe."""

    def __init__(
        self, cleanup: ExitStack, name: str, settings: dict[str, Any], callers: list[_Caller]
    ) -> None:
        self.answers: dict[int, agreement.Decision] = {}
        self.contested = 0
        self.struck: list[signal.Signals | None] = []
        self._callers, self._seats = callers, settings["procs"]
        self._running: set[int] = set()
        self._stopped: list[int] = []
        self._unheard: list[list[Any]] = []
        self._news, report = _pipe(cleanup)
        self._early_gate, self._late_gate = _pipe(cleanup), _pipe(cleanup)
        self._pids: list[int] = []
        cleanup.callback(end_children, self._pids)
        for index, caller in enumerate(callers):
            gate = self._late_gate if index == len(callers) - 1 else self._early_gate
            self._pids.append(fork_child(partial(_call, name, settings, index, caller, gate, report)))

    def run(self, draw: random.Random) -> str | None:
        """What kept a caller from deciding, if anything did."""
        late = len(self._callers) - 1
        for (_, gate), starters in (self._early_gate, range(late)), (self._late_gate, range(late, late + 1)):
            self._running.update(starters)
            os.write(gate, bytes(len(starters)))
            while self._running or self._stopped:
                # The stopped stay so until the rest have decided, unless they may hold every seat.
                if not self._running or len(self._stopped) >= self._seats:
                    self._thaw(self._stopped.pop(draw.randrange(len(self._stopped))), draw.random() < 0.8)
                elif failure := self._hear():
                    return failure
        return None

    def _hear(self) -> str | None:
        if not self._unheard and not self._fetch(PATIENCE):
            return (
                f"callers {sorted(self._running)} did not return in {PATIENCE:g} s, "
                f"with {len(self._stopped)} stopped and {self._seats} seats"
            )
        index, event, detail = self._unheard.pop(0)
        if event == "no room":
            raise IncompleteError(detail)
        if event == "failed":
            return f"caller {index} failed: {detail}"
        self._running.discard(index)
        if event == "answer":
            value, won, contested = detail
            self.answers[index] = agreement.Decision(value, won)
            self.contested += contested
        else:
            self._strike(index, by_parent=event == "strike me")
        return None

    def _strike(self, index: int, by_parent: bool) -> None:
        pid, fault = self._pids[index], self._callers[index].fault
        if fault and by_parent:
            os.kill(pid, fault)
        state = os.waitid(os.P_PID, pid, os.WEXITED | os.WSTOPPED | os.WNOWAIT)
        if state and state.si_code == os.CLD_STOPPED:
            self._stopped.append(index)
        self._fetch(0)
        if not any(message[0] == index for message in self._unheard):
            self.struck.append(fault)

    def _fetch(self, seconds: float) -> bool:
        poller = select.poll()
        poller.register(self._news, select.POLLIN)
        if not poller.poll(1000 * seconds):
            return False
        self._unheard += map(json.loads, os.read(self._news, 1 << 16).splitlines())  # all that a pipe holds
        return True

    def _thaw(self, index: int, resume: bool) -> None:
        os.kill(self._pids[index], signal.SIGCONT if resume else signal.SIGKILL)
        if index not in self.answers:
            if resume:
                self._running.add(index)
            else:
                self.struck.append(signal.SIGKILL)


def _pipe(cleanup: ExitStack) -> tuple[int, int]:
    ends = os.pipe()
    for end in ends:
        cleanup.callback(os.close, end)
    return ends


def _call(
    name: str, settings: dict[str, Any], index: int, caller: _Caller, gate: tuple[int, int], report: int
) -> None:
    def tell(event: str, detail: object = None) -> None:
        os.write(report, json.dumps([index, event, detail]).encode() + b"\n")  # short, and so atomic

    draw, countdown, contested = random.Random(caller.seed), caller.line, False
    pause_odds = {"reduction": draw.choice([0.05, 0.3, 0.6])}
    lines_to_nap = draw.randint(8, 20)  # about where the shortcut lies, so that others catch up and contest

    def on_line(frame: FrameType, event: str, _: object) -> Any:
        nonlocal countdown, contested, lines_to_nap
        stage = _STAGE_OF_FILE.get(frame.f_code.co_filename)
        if stage is None:
            return None
        if event == "call":
            stage = "instance" if frame.f_code is reduction.Instances.__call__.__code__ else None
            contested |= stage == "instance"
        if caller.fault and stage == caller.stage and (countdown := countdown - 1) == 0:
            tell("strike me" if stage == "instance" else "struck")
            if stage != "instance":
                os.kill(os.getpid(), caller.fault)
        if stage == "reduction" and (lines_to_nap := lines_to_nap - 1) == 0:
            time.sleep(draw.uniform(0, 0.004))
        if stage and draw.random() < pause_odds.get(stage, 0.03):
            time.sleep(draw.uniform(0, 50e-6))  # a yield would give a CPU hog a whole time slice
        return on_line

    os.close(gate[1])
    if not os.read(gate[0], 1):  # the parent gave up before the start
        return
    try:
        sys.settrace(on_line)
        decision = agreement.Agreement(name, **settings).propose(caller.value)
        sys.settrace(None)
        tell("answer", [*decision, contested])
    except Exception as error:
        sys.settrace(None)
        tell(
            "no room" if isinstance(error, NoRoomError) else "failed",
            f"{type(error).__name__}: {error}"[:500],
        )
