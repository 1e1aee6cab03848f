"""Waiting, the same in a thread, under gevent and in asyncio.

A waiter is a function that looks, and returns a Nap if it must look again. A look never blocks, so a waiter
that is interrupted or cancelled in its nap holds nothing.

The kernel can wake us the moment that something happens, but only from calls that neither an event loop nor
a time-out can end. So such a call gets a thread, which all of this process's waiters for that event share.
"""

import math
import os
import signal
import time as patched_time
from collections.abc import Callable, Hashable
from contextlib import suppress
from types import BuiltinFunctionType
from typing import Any, NamedTuple

from shmcons.arguments import duration
from shmcons.errors import Error
from shmcons.handles.cell.native import monotonic_ns
from shmcons.handles.unpatched import thread, time

_LONGEST_NAP = 1.0  # seconds; it bounds the harm of a missed alarm
_SHORTEST_POLL, _LONGEST_POLL = 0.0005, 0.1


class Nap(NamedTuple):
    seconds: float = _LONGEST_NAP
    event: Hashable = None
    """What may end the nap early. Without one, the waiter polls."""
    block_until: Callable[[], object] | None = None
    """Returns when the event may have happened."""


Look = Callable[[], Nap | None]


def limit(timeout: float | None) -> float:
    return math.inf if timeout is None else duration("timeout", timeout, allow_zero=True)


def wait(look: Look, timeout: float) -> bool:
    """Look until no nap is wanted. False if the time ran out first."""
    began = monotonic_ns()
    while (nap := look()) is not None:
        if (waited := (monotonic_ns() - began) / 1e9) >= timeout:
            return False
        # A real lock would stop every greenlet. Their patched sleep is all that we need to know of them.
        alarm = _alarm_for(nap) if isinstance(patched_time.sleep, BuiltinFunctionType) else None
        seconds = _length(nap, alarm, waited, timeout)
        if alarm is None:
            patched_time.sleep(seconds)
        else:
            alarm.sleep(seconds)
    return True


async def wait_async(look: Look, timeout: float) -> bool:
    import asyncio  # only its users pay for it

    began = monotonic_ns()
    while (nap := look()) is not None:
        if (waited := (monotonic_ns() - began) / 1e9) >= timeout:
            return False
        alarm = _alarm_for(nap)
        await (alarm or _Alarm()).sleep_in(asyncio.get_running_loop(), _length(nap, alarm, waited, timeout))
    return True


def _length(nap: Nap, alarm: "_Alarm | None", waited: float, timeout: float) -> float:
    longest = _LONGEST_NAP if alarm else min(max(waited / 8, _SHORTEST_POLL), _LONGEST_POLL)
    return min(nap.seconds, longest, timeout - waited)


class _Alarm:
    def __init__(self) -> None:
        self.rung = False
        self._listeners: set[Callable[[], object]] = set()

    def watch(self, key: Hashable, block_until: Callable[[], object]) -> None:
        try:
            signal.pthread_sigmask(signal.SIG_BLOCK, range(1, 32))  # they are the program's to take
            block_until()
        except (Error, OSError):
            time.sleep(_LONGEST_POLL)  # the next look meets this error, or we go on by polling
        finally:
            self.rung = True
            _alarms.pop(key, None)
            for listener in self._listeners.copy():
                with suppress(RuntimeError):  # its loop has closed
                    listener()

    def sleep(self, seconds: float) -> None:
        lock = thread.allocate_lock()
        lock.acquire()
        try:
            self._listeners.add(lock.release)
            if not self.rung:
                lock.acquire(timeout=seconds)
        finally:
            self._listeners.discard(lock.release)

    async def sleep_in(self, loop: Any, seconds: float) -> None:
        woken = loop.create_future()

        def wake() -> None:
            if not woken.done():
                woken.set_result(None)

        def listener() -> None:
            loop.call_soon_threadsafe(wake)

        self._listeners.add(listener)
        timer = loop.call_later(0 if self.rung else seconds, wake)
        try:
            await woken
        finally:
            timer.cancel()
            self._listeners.discard(listener)


_alarms: dict[Hashable, _Alarm] = {}


def _alarm_for(nap: Nap) -> _Alarm | None:
    if nap.block_until is None:
        return None
    key = os.getpid(), nap.event  # a forked child has none of the threads
    alarm = _alarms.get(key)
    if alarm is None or alarm.rung:
        alarm = _Alarm()
        try:
            thread.start_new_thread(alarm.watch, (key, nap.block_until))
        except thread.error as error:
            if "new thread" not in str(error):  # a signal handler's
                raise
            return None
        _alarms[key] = alarm  # only now, so that no alarm is shared that has no thread
        if alarm.rung:
            _alarms.pop(key, None)
    return alarm
