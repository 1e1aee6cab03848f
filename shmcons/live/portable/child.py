"""One portable worker as its launcher sees it: its process, and a thread that takes in all that it says."""

import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

import psutil

from shmcons.errors import IncompleteError
from shmcons.live.interpreter import start_python
from shmcons.live.portable.worker import LOG, NOTE

ENDED = b""  # heard last of each child

# The statuses that psutil's kill and a user's leave. Any other is a crash.
_KILLED = (signal.SIGTERM,) if sys.platform == "win32" else (-9, -signal.SIGTERM)


class Child:
    """It has a thread since Windows waits on at most 63 pipes, and a worker may stop in mid-message."""

    def __init__(self, family: int, hear: Callable[["Child", bytes], object]) -> None:
        self.attempt: int | None = None
        self.notes: list[bytes] = []
        self.logs: list[bytes] = []
        self.has_started = self.is_struck = self.is_down = self.is_dismissed = False
        self._hear = hear
        self._process, self._link = start_python("shmcons.live.portable.worker", family)
        self._control = psutil.Process(self._process.pid)
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    @property
    def status(self) -> int | None:
        """None until it has ended."""
        return self._process.returncode

    @property
    def was_killed(self) -> bool:
        return self.status in _KILLED

    def tell(self, order: object) -> None:
        with suppress(OSError):  # it has ended, and its listener says so
            self._link.send(order)

    def adjust(self, cpus: frozenset[int], niceness: int) -> None:
        if cpus:
            self._apply(self._control.cpu_affinity, sorted(cpus))
        if niceness:
            self._apply(self._control.nice, min(psutil.Process().nice() + niceness, 19))

    def kill(self) -> None:
        self.is_down = True
        self._apply(self._control.kill)

    def stop(self) -> None:
        self.is_down = True
        self._apply(self._control.suspend)

    def resume(self) -> None:
        self.is_down = False
        self._apply(self._control.resume)

    def dismiss(self) -> None:
        """Kill it, as no fault. Whatever is still heard from it is to be ignored."""
        self.is_dismissed = True
        self._process.kill()

    def await_end(self) -> None:
        """After this, its notes and logs are whole."""
        self._listener.join()
        self._link.close()

    def _apply(self, call: Callable[..., object], *arguments: object) -> None:
        try:
            call(*arguments)
        except psutil.NoSuchProcess:
            pass
        except psutil.AccessDenied:
            raise IncompleteError(f"the system refused to {call.__name__} a worker") from None

    def _listen(self) -> None:
        # A message that a kill cut short is dropped. On Windows, multiprocessing asserts that it is whole.
        with suppress(EOFError, OSError, AssertionError):
            while True:
                message = self._link.recv_bytes()
                if (kind := message[:1]) in (NOTE, LOG):
                    (self.notes if kind == NOTE else self.logs).append(message[1:])
                else:
                    self._hear(self, kind)
        self._process.wait()
        self._hear(self, ENDED)
