"""Sleeps until a condition holds, in the same way in a thread, under gevent and in asyncio.

A waiter is a function that looks, and returns a Nap if it must look again. A look never blocks, so a waiter
that is interrupted or cancelled in its nap holds nothing.

A thread naps in the kernel, which wakes it the moment that something happens. An event loop cannot, so one
thread naps for all of this process's tasks that await the same event. A greenlet polls.
"""

import math
import os
import signal
import time as patched_time
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import partial
from types import BuiltinFunctionType
from typing import NamedTuple

from shmcons.arguments import duration
from shmcons.errors import Error
from shmcons.handles.cell.native import monotonic_ns
from shmcons.handles.unpatched import thread, time

_LONGEST_NAP = 1.0  # seconds; it bounds the harm of a wake-up that was lost, or went to a frozen process
_SHORTEST_POLL, _LONGEST_POLL = 0.0005, 0.1


class Nap(NamedTuple):
    seconds: float = math.inf
    event: Hashable = None
    """What may end the nap early. Without one, the waiter polls."""
    sleep: Callable[[float], bool] | None = None
    """Sleeps for at most so many seconds, and says whether the event may have happened."""
    pass_on: Callable[[], object] | None = None
    """If the event wakes only one sleeper: wakes the next, in place of one who no longer cares."""
    grace: float = 0
    """Seconds by which a wait may overrun, because only a moment's work of another's is in its way."""


Look = Callable[[], Nap | None]


def limit(timeout: float | None) -> float:
    return math.inf if timeout is None else duration("timeout", timeout, allow_zero=True)


def is_green() -> bool:
    """A real sleep would stop every greenlet. Their patched one is all that we need to know of them."""
    return not isinstance(patched_time.sleep, BuiltinFunctionType)


def wait(look: Look, timeout: float) -> bool:
    """Look until no nap is wanted. False if the time ran out first."""
    began = monotonic_ns()
    while (nap := look()) is not None:
        waited = (monotonic_ns() - began) / 1e9
        if (seconds := _length(nap, waited, timeout)) is None:
            return False
        if nap.sleep is None or is_green():
            patched_time.sleep(min(seconds, _poll(waited)))
        else:
            nap.sleep(seconds)
    return True


async def wait_async(look: Look, timeout: float) -> bool:
    import asyncio  # only its users pay for it

    began = monotonic_ns()
    while (nap := look()) is not None:
        waited = (monotonic_ns() - began) / 1e9
        if (seconds := _length(nap, waited, timeout)) is None:
            return False
        if alarm := _alarm_for(nap):
            await doze(alarm.listeners, seconds, unless=partial(getattr, alarm, "rung"))
        else:
            await asyncio.sleep(min(seconds, _poll(waited)))
    return True


async def doze(listeners: set[Callable[[], None]], seconds: float, unless: Callable[[], bool]) -> None:
    """Sleep in the loop, until the time is up or any thread passes `listeners` to `rouse`."""
    import asyncio

    loop = asyncio.get_running_loop()
    woken = loop.create_future()

    def wake() -> None:
        if not woken.done():
            woken.set_result(None)

    def listener() -> None:
        loop.call_soon_threadsafe(wake)

    listeners.add(listener)
    seconds = 0 if unless() else seconds  # only now, or it could come true unheard
    timer = loop.call_later(seconds, wake) if seconds < math.inf else None
    try:
        await woken
    finally:
        listeners.discard(listener)
        if timer:
            timer.cancel()


def rouse(listeners: set[Callable[[], None]]) -> None:
    for listener in listeners.copy():
        with suppress(RuntimeError):  # its loop has closed
            listener()


def start_thread(body: Callable[[], object]) -> bool:
    """A real one, which takes none of the program's signals. False if the machine refuses it."""

    def run() -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, range(1, 32))
        body()

    try:
        thread.start_new_thread(run, ())
    except thread.error as error:
        if "new thread" not in str(error):  # a signal handler's
            raise
        return False
    return True


def _length(nap: Nap, waited: float, timeout: float) -> float | None:
    """None if the time has run out."""
    left = timeout + nap.grace - waited
    return min(nap.seconds, _LONGEST_NAP, left) if left > 0 else None


def _poll(waited: float) -> float:
    return min(max(waited / 8, _SHORTEST_POLL), _LONGEST_POLL)


class _Alarm:
    """A thread's nap, on behalf of tasks. It ends with the event, or once nobody listens."""

    def __init__(self, key: Hashable) -> None:
        self.key, self.rung = key, False
        self.listeners: set[Callable[[], None]] = set()

    def keep(self, nap: Nap) -> None:
        assert nap.sleep is not None
        happened = False
        try:
            while not (happened := nap.sleep(_LONGEST_NAP)) and self.listeners:
                pass
        except Error:
            time.sleep(_LONGEST_POLL)  # the next look meets this error, or we go on by polling
        finally:
            self.rung = True
            _alarms.pop(self.key, None)
            if happened and nap.pass_on and not self.listeners:
                nap.pass_on()
            rouse(self.listeners)


_alarms: dict[Hashable, _Alarm] = {}


def _alarm_for(nap: Nap) -> _Alarm | None:
    if nap.sleep is None:
        return None
    key = os.getpid(), nap.event  # a forked child has none of the threads
    alarm = _alarms.get(key)
    if alarm is None or alarm.rung:
        alarm = _Alarm(key)
        if not start_thread(partial(alarm.keep, nap)):
            return None
        _alarms[key] = alarm  # only now, so that no alarm is shared that has no thread
        if alarm.rung:
            _alarms.pop(key, None)
    return alarm
