"""Time how soon a sleeping waiter holds a lock whose holder was killed or stopped, and what waiting costs."""

import asyncio
import fcntl
import mmap
import os
import random
import signal
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import filelock

import shmcons
from benchmarks.spread import spread
from shmcons.blocks.folder import current_folder
from shmcons.blocks.named import path_of
from shmcons.live.lifetime import end_children, fork_child
from shmcons.render.terminal import say, table

Acquire = Callable[[str], object]
"""Waits for the lock of this path or name, and gives whatever must be kept to hold it."""

OURS = "shmcons Lease"
FROZEN_AFTER = 0.5
_HUNG = 30.0  # seconds


def _lease(name: str, frozen_after: float | None = None) -> object:
    return shmcons.Lease(name, frozen_after).acquire()


def _flock(path: str) -> None:
    fcntl.flock(os.open(path, os.O_RDWR | os.O_CREAT), fcntl.LOCK_EX)


_quick_lease = partial(_lease, frozen_after=FROZEN_AFTER)

CONTENDERS: dict[str, Acquire] = {
    OURS: _lease,
    f"{OURS}, asyncio": lambda name: asyncio.run(shmcons.Lease(name).acquire_async()),
    "flock": _flock,
    "filelock": lambda path: filelock.FileLock(path).acquire(),
}
IDLERS: dict[str, tuple[Acquire, Acquire]] = {
    "Lease": (_lease, _lease),
    f"Lease, frozen_after={FROZEN_AFTER}": (_quick_lease, _quick_lease),
    "Lease, asyncio": (_lease, CONTENDERS[f"{OURS}, asyncio"]),
    "once": (partial(shmcons.once, function=signal.pause),) * 2,
    "Cell.wait": (shmcons.Cell, lambda name: shmcons.Cell(name).wait(0)),
    "filelock": (CONTENDERS["filelock"],) * 2,
}


@contextmanager
def _pair(first: Acquire, second: Acquire) -> Iterator[tuple[list[int], Callable[[], int]]]:
    """The pids of a holder and a waiter, and a call that gives the time at which the waiter got the lock."""
    moments, pids = memoryview(mmap.mmap(-1, 16)).cast("q"), []

    def hold(acquire: Acquire, place: int, name: str) -> None:
        _kept = acquire(name)
        moments[place] = time.monotonic_ns()
        signal.pause()

    def moment(place: int, seconds: float = _HUNG) -> int:
        deadline = time.monotonic() + seconds
        while not moments[place] and time.monotonic() < deadline:
            time.sleep(0.01)
        if not moments[place] and seconds == _HUNG:
            raise shmcons.IncompleteError("a waiter never got the lock")
        return moments[place]

    with tempfile.TemporaryDirectory(prefix="bench-takeover-", dir=current_folder()) as directory:
        name = f"{directory}/lock"
        try:
            pids.append(fork_child(partial(hold, first, 0, name)))
            moment(0, 0.3)  # the runner of a `once` never returns
            pids.append(fork_child(partial(hold, second, 1, name)))
            yield pids, partial(moment, 1)
        finally:
            end_children(pids)
            Path(path_of(name)).unlink(missing_ok=True)


def _seconds_after(fault: signal.Signals, acquire: Acquire, draw: random.Random) -> float:
    with _pair(acquire, acquire) as ((holder, _), taken):
        time.sleep(draw.uniform(0.1, 0.15))  # at any phase of a beat or a poll
        struck = time.monotonic_ns()
        os.kill(holder, fault)
        if (delay := taken() - struck) < 0:
            raise shmcons.ViolationError("the waiter took the lock from a running holder")
        return delay / 1e9


def _idle(seconds: float) -> dict[str, dict[str, float]]:
    """Per cent of a core, over all of a process's threads."""

    def used(pid: int) -> int:
        return time.clock_gettime_ns(~pid << 3 | 2)  # Linux's id for that process's CPU clock

    with ExitStack() as stack:
        pairs = {name: stack.enter_context(_pair(*calls))[0] for name, calls in IDLERS.items()}
        time.sleep(0.3)
        before = {pid: used(pid) for pids in pairs.values() for pid in pids}
        time.sleep(seconds)
        share = {pid: (used(pid) - earlier) / seconds / 1e7 for pid, earlier in before.items()}
    return {
        name: {"holder": share[holder], "waiter": share[waiter]} for name, (holder, waiter) in pairs.items()
    }


def measure(rounds: int, idle_seconds: float = 10) -> dict[str, Any]:
    draw, _ = random.Random(0), (shmcons.Cell, shmcons.Lease)  # imported before any fork
    kills = [
        {name: 1e3 * _seconds_after(signal.SIGKILL, acquire, draw) for name, acquire in CONTENDERS.items()}
        for _ in range(rounds)
    ]
    stops = [_seconds_after(signal.SIGSTOP, _quick_lease, draw) / FROZEN_AFTER for _ in range(rounds)]
    return {
        "killed_ms": {name: spread([each[name] for each in kills]) for name in CONTENDERS},
        "stopped_against_frozen_after": {"least": min(stops), **spread(stops), "most": max(stops)},
        "idle_percent": _idle(idle_seconds),
    }


def render(results: dict[str, Any]) -> None:
    say("Taking over", "bold")
    rows = ([name, *each.values()] for name, each in results["killed_ms"].items())
    table(["ms after SIGKILL", "p10", "median", "p90"], rows)
    stops = results["stopped_against_frozen_after"]
    table(["after SIGSTOP", *stops], [["× frozen_after", *(f"{each:.3f}" for each in stops.values())]])
    rows = (
        [name, *(f"{share:.3f}" for share in each.values())] for name, each in results["idle_percent"].items()
    )
    table(["idle, % of a core", "holder", "waiter"], rows)
    say()
