"""The caller's side of the launcher: warm workers for as many runs as it likes, and none left after."""

import fcntl
import os
import socket
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from shmcons.algorithms.events import INVOKE, KILLED, LEAVE, Event
from shmcons.arguments import Progress
from shmcons.errors import IncompleteError
from shmcons.live.driver import NOTES_BYTES, RESULT
from shmcons.live.job import FAILURE, PROGRESS, Finished, Job
from shmcons.live.memory_file import memory_file
from shmcons.live.shipping import load_all
from shmcons.registers.port import check_machine
from shmcons.traces import kept_words
from shmcons.traces.attempts import STOP, Entrant, Outcome

_LAUNCH = (
    "import sys; sys.path[:] = sys.argv[5:]; "
    "from shmcons.live.launcher import main; main(*map(int, sys.argv[1:5]))"
)
_Answer = TypeVar("_Answer")


class Crew:
    """Use it from one thread, and close it after any error."""

    def __init__(self) -> None:
        check_machine()
        if (
            getattr(sys, "frozen", False) or not sys.executable
        ):  # its executable would start the program again
            raise IncompleteError(
                "a frozen program has no Python to start processes with; start them yourself, and give "
                "each a shmcons.Consensus"
            )
        # What a user's algorithm prints stays out of our JSON. A file that reuses number 2 is not stderr.
        output = 2 if _has_stderr() else subprocess.DEVNULL
        with ExitStack() as cleanup, ExitStack() as launch:
            self._traces, self._notes = (
                _keep(memory_file(f"shmcons {each}"), cleanup) for each in ("traces", "notes")
            )
            ours, theirs = (_keep(end.detach(), launch) for end in socket.socketpair())
            shared = theirs, self._traces, self._notes
            self._launcher = subprocess.Popen(
                [sys.executable, "-u", "-c", _LAUNCH, *map(str, (os.getpid(), *shared, *sys.path))],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=shared,
                start_new_session=True,  # Ctrl-C is the caller's to handle
            )
            cleanup.callback(self._launcher.wait)
            cleanup.callback(self._launcher.terminate)
            self.link = cleanup.enter_context(Connection(_above_the_streams(ours)))
            self.close = cleanup.pop_all().close

    def __enter__(self) -> "Crew":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def run(
        self, job: Job, entrants: Sequence[Entrant], classes: Sequence[type], progress: Progress | None
    ) -> Finished:
        """`classes` are those that went into the job's parcel."""
        self.ask(job, entrants)
        finished: Finished = self.answer(progress)
        outcome = self._with_notes(finished, classes)
        if finished.is_traced:
            traces = [
                os.pread(self._traces, 8 * attempt.steps, place * job.trace_bytes())
                for place, attempt in zip(finished.places, outcome.attempts, strict=True)
            ]
            if job.keeps_words and sum(each.steps for each in outcome.attempts) <= kept_words.MOST_STEPS:
                words = [
                    kept_words.read(self._traces, job.words_offset(place), attempt.steps)
                    for place, attempt in zip(finished.places, outcome.attempts, strict=True)
                ]
                finished = finished._replace(words=words)
            os.ftruncate(self._traces, 0)
            outcome = outcome._replace(traces=traces)
        return finished._replace(outcome=outcome)

    def call(self, function: Callable[..., _Answer], *arguments: object) -> _Answer:
        self.ask(function, arguments)
        answer: _Answer = self.answer()
        return answer

    def left_processes(self) -> bool:
        """Once closed: whether anything is left in the launcher's process group."""
        try:
            os.killpg(self._launcher.pid, 0)
        except ProcessLookupError:
            return False
        return True

    def ask(self, task: object, arguments: object) -> None:
        """Start a job, or call a function in the launcher. `link` becomes readable when there is news."""
        with suppress(ConnectionError):  # `answer` says why
            self.link.send((task, arguments))

    def answer(self, progress: Progress | None = None) -> Any:
        try:
            while (message := self.link.recv())[0] == PROGRESS:
                if progress:
                    progress(*message[1])
        except (EOFError, ConnectionError):
            raise IncompleteError(
                f"the launcher ended with status {self._launcher.wait()}; the machine may be out of memory"
            ) from None
        if message[0] == FAILURE:
            raise message[1]
        return message[1]

    def _with_notes(self, finished: Finished, classes: Sequence[type]) -> Outcome:
        attempts, events = [], []
        for attempt, place, length in zip(
            finished.outcome.attempts, finished.places, finished.notes, strict=True
        ):
            notes = load_all(os.pread(self._notes, length, place * NOTES_BYTES), classes) if length else []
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


def _has_stderr() -> bool:
    try:
        return os.get_inheritable(2)
    except OSError:
        return False


def _above_the_streams(descriptor: int) -> int:
    return fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, 3)


def _keep(descriptor: int, cleanup: ExitStack) -> int:
    """In place of `descriptor`, which may have the number of a closed standard stream."""
    try:
        cleanup.callback(os.close, kept := _above_the_streams(descriptor))
    finally:
        os.close(descriptor)
    return kept
