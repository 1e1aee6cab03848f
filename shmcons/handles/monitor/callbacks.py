"""The user's functions that a monitor calls: predicates, and listeners to the leader."""

import inspect
import itertools
import logging
import os
import threading
from collections import deque
from collections.abc import Callable, Mapping

from shmcons.handles.monitor.threads import ReentrantLock, Wakeup
from shmcons.handles.unpatched import thread

Listener = Callable[[int | None], object]

log = logging.getLogger("shmcons")

_UNTOLD = -1
_GREEN_POLL = 0.01  # seconds


class Predicates:
    def __init__(self, functions: Mapping[str, Callable[[], object]]) -> None:
        if not isinstance(functions, Mapping) or not all(map(callable, functions.values())):
            raise TypeError(f"predicates must map names to functions, not {functions!r}")
        for name, function in functions.items():
            _refuse_async(f"predicate {name!r}", function)
        self._functions = dict(functions)
        self._raising: set[str] = set()

    def failed(self, names: list[str], caught: type[BaseException]) -> list[int]:
        """The indices of those that are false, or raise what is `caught`."""
        return [index for index, name in enumerate(names) if not self._holds(name, caught)]

    def _holds(self, name: str, caught: type[BaseException]) -> bool:
        try:
            verdict = self._functions[name]()
            if not inspect.isawaitable(verdict):
                holds = bool(verdict)
                self._raising.discard(name)
                return holds
        except caught:
            if name not in self._raising:  # once for a run of failures, not once a period
                log.exception("predicate %r raised, which counts as false", name)
            self._raising.add(name)
            return False
        raise _async_error(f"predicate {name!r}", verdict)


class Listeners:
    """Tells each listener of each change, in order. `note` and `end` must not run in two threads at once."""

    def __init__(self, seat: int, threaded: bool) -> None:
        self._seat, self._threaded = seat, threaded
        self._told: dict[Listener, int | None] = {}
        self._news: deque[tuple[Listener, int | None]] = deque()
        self._wakeup, self._telling = Wakeup(), ReentrantLock()
        self._teller: threading.Thread | None = None
        self._added, self._ended, self._pid = itertools.count(), False, os.getpid()

    def __bool__(self) -> bool:
        return bool(self._told)

    def add(self, listener: Listener) -> None:
        if not callable(listener):
            raise TypeError(f"a callback must be callable, not {listener!r}")
        _refuse_async("a callback", listener)
        if self._threaded and next(self._added) == 0:  # so that a slow callback delays no beat
            # Green if the program has patched threading, so that a callback may touch its green objects.
            self._teller = threading.Thread(
                target=self._run, args=[thread.get_ident()], name="shmcons-callbacks", daemon=True
            )
            self._teller.start()
        self._told.setdefault(listener, _UNTOLD)

    def note(self, leader: int | None) -> None:
        for listener, told in list(self._told.items()):
            if told != leader and not self._ended:
                self._queue(listener, leader)

    def note_loss(self) -> None:
        """Those who think that this member leads are to hear that it does not."""
        for listener, told in list(self._told.items()):
            if told == self._seat:
                self._queue(listener, None)

    def end(self) -> None:
        self.note_loss()
        self._ended = True
        self._wakeup.wake()

    def tell(self) -> None:
        """With no thread of their own, call the listeners now, unless this call comes from one of them."""
        if self._news and not self._threaded and not self._telling.is_mine():
            self._telling.run(self._call_all, Exception)

    def join(self, seconds: float) -> None:
        teller = self._teller
        if teller and teller.ident is not None and teller.ident != threading.get_ident():
            teller.join(seconds)

    def _queue(self, listener: Listener, leader: int | None) -> None:
        self._news.append((listener, leader))  # first: an interrupt may repeat news, but not lose it
        self._told[listener] = leader
        self._wakeup.wake()

    def _run(self, starter: int) -> None:
        is_green = thread.get_ident() == starter  # then a real wait would freeze the whole program
        while (not self._ended or self._news) and os.getpid() == self._pid:  # a fork copies green threads
            self._call_all(BaseException)
            if is_green:
                threading.Event().wait(_GREEN_POLL)
            elif not self._ended:
                self._wakeup.wait()

    def _call_all(self, caught: type[BaseException]) -> None:
        while self._news:
            listener, leader = self._news[0]
            try:
                if not (self._ended and leader == self._seat):
                    result = listener(leader)
                    if inspect.iscoroutine(result):
                        raise _async_error("a callback", result)
            except caught:
                log.exception("an on_leader callback raised")
            except SystemExit:
                self._news.popleft()
                raise
            self._news.popleft()


def _refuse_async(what: str, function: Callable[..., object]) -> None:
    for each in function, type(function).__call__:
        if inspect.iscoroutinefunction(each) or inspect.isasyncgenfunction(each):
            raise _async_error(what)


def _async_error(what: str, result: object = None) -> TypeError:
    if inspect.iscoroutine(result):
        result.close()
    return TypeError(
        f"{what} is async, and nothing would await it; pass a plain function, "
        "which can reach a loop by loop.call_soon_threadsafe"
    )
