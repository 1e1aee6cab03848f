"""Starts a launcher and sends it jobs. Its workers stay warm between runs, and end when it is closed."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from shmcons import linux
from shmcons.algorithms.events import INVOKE, KILLED, LEAVE, Event
from shmcons.arguments import Progress
from shmcons.errors import IncompleteError
from shmcons.live.driver import RESULT
from shmcons.live.job import FAILURE, PROGRESS, Finished, Job
from shmcons.live.pool import LauncherProcess
from shmcons.live.serialisation import load_all
from shmcons.registers.port import check_machine
from shmcons.traces.attempts import STOP, Entrant, Outcome

_Answer = TypeVar("_Answer")


class LauncherClient:
    """Use it from one thread, and close it after any error."""

    def __init__(self, portable: bool = False) -> None:
        check_machine()
        self.portable = linux.is_portable(portable)
        self._launcher: LauncherProcess
        if self.portable:
            from shmcons.live.portable.process import PortableLauncher

            self._launcher = PortableLauncher()
        else:
            from shmcons.live.forked.process import ForkingLauncher

            self._launcher = ForkingLauncher()
        self.link = self._launcher.link

    def __enter__(self) -> "LauncherClient":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if not self.link.closed:
            self._launcher.end()

    def left_processes(self) -> bool:
        """Once closed: whether any process that the launcher started is still there."""
        return self._launcher.left_processes()

    def run(
        self, job: Job, entrants: Sequence[Entrant], classes: Sequence[type], progress: Progress | None
    ) -> Finished:
        """`classes` are those that were serialised with the job's protocol."""
        self.ask(job, entrants)
        finished: Finished = self.answer(progress)
        traces = None if finished.traces is None else self._launcher.fetch(finished.traces)
        return finished._replace(outcome=_with_notes(finished, classes)._replace(traces=traces))

    def call(self, function: Callable[..., _Answer], *arguments: object) -> _Answer:
        self.ask(function, arguments)
        answer: _Answer = self.answer()
        return answer

    def ask(self, task: object, arguments: object) -> None:
        """Start a job, or call a function in the launcher. `link` becomes readable when there is news."""
        with suppress(ConnectionError):  # `answer` says why
            self.link.send((task, arguments))

    def answer(self, progress: Progress | None = None) -> Any:
        while (message := self._receive())[0] == PROGRESS:
            if progress:
                progress(*message[1])
        if message[0] == FAILURE:
            raise message[1]
        return message[1]

    def _receive(self) -> Any:
        try:
            return self.link.recv()
        except (EOFError, ConnectionError):
            status = self._launcher.process.wait()
            raise IncompleteError(
                f"the launcher ended with status {status}; the machine may be out of memory"
            ) from None


def _with_notes(finished: Finished, classes: Sequence[type]) -> Outcome:
    attempts, events = [], []
    for attempt, pickles in zip(finished.outcome.attempts, finished.notes, strict=True):
        notes = load_all(pickles, classes) if pickles else []
        if notes and notes[-1][1] == RESULT:
            result = notes.pop()[2]
            attempt = attempt._replace(decision=result if attempt.returned else None)
        if attempt.fault not in (None, STOP):  # a signal from outside takes a moment to arrive
            notes.append((max(attempt.struck, notes[-1][0] + 1 if notes else 0), KILLED, None))
        attempts.append(attempt)
        events += [Event(time, attempt.seat, kind, detail) for time, kind, detail in notes]
    events.sort(
        key=lambda event: (event.time, event.kind not in (LEAVE, INVOKE, KILLED))
    )  # a tie is no breach
    return finished.outcome._replace(attempts=attempts, events=events)
