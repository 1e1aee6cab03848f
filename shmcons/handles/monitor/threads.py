"""Real threads and locks, which gevent and eventlet leave alone and signal handlers may re-enter."""

from collections.abc import Callable
from typing import Any, TypeVar

from shmcons.handles.unpatched import thread

_Result = TypeVar("_Result")


class Wakeup:
    """Wakes one waiting thread. A wake-up that nobody waits for is kept, and waking never blocks."""

    def __init__(self) -> None:
        self._silent = thread.allocate_lock()
        self._silent.acquire()

    def wake(self) -> None:
        try:  # noqa: SIM105
            self._silent.release()
        except RuntimeError:  # woken already
            pass

    def wait(self, seconds: float | None = None) -> bool:
        return self._silent.acquire(timeout=-1 if seconds is None else max(0, seconds))


class RealThread:
    """A daemon thread of the OS, so that it runs while the program's green threads are busy."""

    def __init__(self, body: Callable[[], object]) -> None:
        self._ended = Wakeup()
        self._ident = thread.start_new_thread(self._run, (body,))

    def is_current(self) -> bool:
        return thread.get_ident() == self._ident

    def join(self, seconds: float | None = None) -> None:
        if self._ended.wait(seconds):
            self._ended.wake()

    def _run(self, body: Callable[[], object]) -> None:
        try:
            body()
        finally:
            self._ended.wake()


class ReentrantLock:
    """Lets threads in one at a time. A signal handler may come in on top of its own thread."""

    def __init__(self) -> None:
        self._lock: Any = thread.RLock()  # type: ignore[attr-defined,unused-ignore]

    def is_mine(self) -> bool:
        """True in a signal handler that has interrupted this thread while it held the lock."""
        return bool(self._lock._is_owned())

    def run(self, work: Callable[..., _Result], *arguments: Any) -> _Result:
        nested = self._lock._is_owned()
        try:
            with self._lock:
                return work(*arguments)
        except BaseException:
            if not nested and self._lock._is_owned():  # it struck between the work and the release
                self._lock.release()
            raise
