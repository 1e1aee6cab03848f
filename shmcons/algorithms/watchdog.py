"""Ends a loop of a user's that never touches the port, and names its line.

Such a loop never calls us, so its stack is sampled from outside. In the caller's process a thread does that,
since only the main thread takes signals, and their handlers are the host program's. A worker is our own
process, and there may be thousands, so there a timer's signal does it.
"""

import ctypes
import linecache
import math
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType

from shmcons.algorithms.places import is_machinery, is_standard, within_package
from shmcons.errors import IncompleteError
from shmcons.handles.unpatched import thread, time

PATIENCE = 10.0  # seconds

_INTERVAL = 0.1  # seconds between samples
_FEWEST_SAMPLES = 4
_CALLERS_OF_USERS = ("algorithms/setup.py", "algorithms/predicates.py", "algorithms/spec.py")

Stack = list[tuple[FrameType, int]]  # frames and their lines, outermost first


class Spinning(IncompleteError):
    """A user's code ran for too long without a step. Its text names the loop."""


class _Interrupt(BaseException):
    """No `except Exception` catches it. After a bare `except` it is raised again."""


@contextmanager
def watchdog(
    steps: Callable[[], object] = lambda: None, deadline: float = math.inf, patience: float = 0
) -> Iterator[None]:
    """Raises Spinning once one call of a user's code has lasted for PATIENCE with no change in `steps`.

    After `deadline`, a time of the monotonic clock, a few samples are enough. `patience` may be longer.
    """
    detector = _Detector(steps, PATIENCE, deadline)
    try:
        try:
            _sampler.add(detector)
            yield
        finally:
            _sampler.remove(detector)
    except _Interrupt:
        _sampler.remove(detector)  # the interrupt may have cut the first try short
        raise Spinning(detector.complaint) from None


@contextmanager
def workers_watchdog(steps: Callable[[], object], timeout: float) -> Iterator[None]:
    """The same in a worker. A run that has been given a long `timeout` may compute for longer."""
    detector = _Detector(steps, max(PATIENCE, timeout / 6), math.inf)

    def sample(_: int, frame: FrameType | None) -> None:
        if detector.sample(frame):
            raise Spinning(detector.complaint)

    if not hasattr(signal, "setitimer"):  # Windows
        with watchdog(steps, patience=timeout / 6):
            yield
        return
    signal.signal(signal.SIGVTALRM, sample)
    signal.setitimer(signal.ITIMER_VIRTUAL, _INTERVAL, _INTERVAL)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


class _Detector:
    def __init__(self, steps: Callable[[], object], patience: float, deadline: float) -> None:
        self._steps, self._patience, self._deadline = steps, patience, deadline
        self._last_steps, self._since = steps(), time.monotonic()
        self._stacks: list[Stack] = []
        self.complaint = ""

    def sample(self, frame: FrameType | None) -> bool:
        """Whether it now has a complaint."""
        before, self._last_steps = self._last_steps, self._steps()
        stack, stacks, now = _users_stack(frame), self._stacks, time.monotonic()
        if not stack or self._last_steps != before or (stacks and stacks[0][0][0] is not stack[0][0]):
            stacks.clear()
            return False
        self._since = self._since if stacks else now
        stacks.append(stack)
        is_overdue = now > min(self._since + self._patience, self._deadline)
        if not is_overdue or len(stacks) < _FEWEST_SAMPLES:
            return False
        self.complaint = _describe(stacks)
        return True


class _Sampler:
    """One thread serves all, and ends when it finds none. To start one costs more than a short simulation."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock, self._is_running = thread.RLock(), False
        self._threads: dict[_Detector, int] = {}

    def add(self, detector: _Detector) -> None:
        with self._lock, suppress(RuntimeError):  # at a limit on threads, the work can still be done
            self._threads[detector] = thread.get_ident()
            if not self._is_running:
                thread.start_new_thread(self._run, ())
                self._is_running = True

    def remove(self, detector: _Detector) -> None:
        """An interrupt that is on its way arrives before this returns."""
        with self._lock:
            self._threads.pop(detector, None)

    def _run(self) -> None:
        while True:
            began = time.process_time()
            time.sleep(_INTERVAL)
            with self._lock:
                if not self._threads:
                    self._is_running = False
                    return
                self._sample(is_idle=time.process_time() - began < _INTERVAL / 50)

    def _sample(self, is_idle: bool) -> None:
        for detector, ident in self._threads.items():
            frame = sys._current_frames().get(ident)
            if frame is None or (is_idle and "sleep" not in frame.f_code.co_names):
                continue  # it may be waiting for someone at a prompt
            if detector.sample(frame):
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    ctypes.c_ulong(ident), ctypes.py_object(_Interrupt)
                )


_sampler = _Sampler()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_sampler.reset)


def _users_stack(frame: FrameType | None) -> Stack:
    """From this package's outermost call of an algorithm's code."""
    frames: Stack = []
    called = 0
    while frame is not None:
        file = frame.f_code.co_filename
        if within_package(file) in _CALLERS_OF_USERS:
            called = len(frames)
        elif not (is_machinery(file) or is_standard(file)):
            frames.append((frame, frame.f_lineno or frame.f_code.co_firstlineno))
        frame = frame.f_back
    return frames[:called][::-1]


def _describe(stacks: list[Stack]) -> str:
    """The loop is in the innermost frame that every sample has, other than a library's."""
    lasting = [level for level in zip(*stacks, strict=False) if len({frame for frame, _ in level}) == 1]
    own = [level for level in lasting if "-packages" not in level[0][0].f_code.co_filename] or lasting
    file, line = own[-1][0][0].f_code.co_filename, min(line for _, line in own[-1])
    return f"the loop at {file}, line {_head_of_loop(file, line)}, never touches the port"


def _head_of_loop(file: str, line: int) -> int:
    """The nearest `while` or `for` that is this line or encloses it; failing that, the line itself."""
    indent = math.inf
    for number in range(line, 0, -1):
        text = linecache.getline(file, number)
        if (words := text.split()) and (own := len(text) - len(text.lstrip())) < indent:
            if words[0] in ("while", "for"):
                return number
            if words[0] == "def":
                break
            indent = own
    return line
