"""Time a lease beside filelock and flock: for one key after another, in a crowd, and among many tasks."""

import asyncio
import fcntl
import mmap
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from functools import partial
from typing import Any

import filelock

import shmcons
from benchmarks.spread import spread
from shmcons.blocks.folder import current_folder
from shmcons.blocks.named import path_of
from shmcons.live.lifetime import end_children, fork_child, fork_hog
from shmcons.render.terminal import say, table

Hold = Callable[[], AbstractContextManager[object]]

OURS = "shmcons Lease"
_HOLD = 0.001  # seconds


@contextmanager
def _lease(name: str) -> Iterator[Hold]:
    with closing(shmcons.Lease(name)) as lease:
        yield lease.acquire


@contextmanager
def _flock(path: str) -> Iterator[Hold]:
    @contextmanager
    def hold() -> Iterator[None]:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
        fcntl.flock(descriptor, fcntl.LOCK_UN)

    descriptor = os.open(path, os.O_RDWR | os.O_CREAT)
    yield hold
    os.close(descriptor)


@contextmanager
def _filelock(path: str) -> Iterator[Hold]:
    yield filelock.FileLock(path).acquire


CONTENDERS = {OURS: _lease, "filelock": _filelock, "flock": _flock}
"""Each opens the lock of a path or name, and closes it at the end."""


def _cycle(contender: str, name: str, seconds: float) -> float:
    """µs to take the lock of a new key, release it and leave nothing. A mean, as load shows in rare waits."""
    began, cycles = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - began) < seconds:
        with CONTENDERS[contender](key := f"{name} {cycles}") as hold, hold():
            cycles += 1
        if contender != OURS:  # which removes its own
            os.unlink(key)
    return 1e6 * elapsed / cycles


def _crowd(contender: str, name: str, workers: int, seconds: float) -> float:
    """Turns a second, when each worker holds the lock for a millisecond and then rests for as long."""
    shared, pids = memoryview(mmap.mmap(-1, 24)).cast("q"), []  # turns, the pid inside, overlaps

    def work() -> None:
        with CONTENDERS[contender](name) as hold:
            while True:
                with hold():
                    shared[0], shared[1] = shared[0] + 1, os.getpid()
                    time.sleep(_HOLD)
                    shared[2] += shared[1] != os.getpid()
                time.sleep(_HOLD)

    try:
        pids.extend(fork_child(work) for _ in range(workers))
        time.sleep(seconds / 2)
        before, began = shared[0], time.perf_counter()
        time.sleep(seconds)
        while shared[0] == before:  # a busy machine can starve a short round
            time.sleep(_HOLD)
        turns, elapsed, overlaps = shared[0] - before, time.perf_counter() - began, shared[2]
    finally:
        end_children(pids)
    if overlaps:
        raise shmcons.ViolationError(f"two workers held {contender} at once")
    return turns / elapsed


def _tasks(name: str, count: int) -> float:
    """µs of CPU for each of `count` tasks that all open the lease, and wait for a turn."""

    async def turn() -> None:
        async with shmcons.Lease(name):
            await asyncio.sleep(0)

    async def everyone() -> None:
        await asyncio.gather(*(turn() for _ in range(count)))

    began = time.process_time()
    asyncio.run(everyone())
    return 1e6 * (time.process_time() - began) / count


def _fill(name: str, slots: int) -> float:
    """µs of CPU for each slot, when one process takes them all."""
    began = time.process_time()
    with closing(shmcons.Lease(name, slots=slots)) as lease:
        for _ in range(slots):
            lease.acquire()
        return 1e6 * (time.process_time() - began) / slots


def _sizes(name: str) -> dict[str, int]:
    """Bytes of /dev/shm."""

    def used() -> int:
        return 512 * os.stat(path_of(name)).st_blocks

    def after(use: Callable[[], object]) -> int:
        shmcons.remove(name)
        _open = use()
        return used()

    sizes = {
        "a lease": after(lambda: shmcons.Lease(name)),
        "a lease of 8 slots": after(lambda: shmcons.Lease(name, slots=8)),
        "a finished once, 1 kB of result": after(lambda: shmcons.once(name, lambda: "x" * 1000)),
    }
    for max_bytes in 4096, 1_000_000:
        shmcons.remove(name)
        sizes[f"a running once, max_bytes={max_bytes}"] = shmcons.once(name, used, max_bytes=max_bytes)
    return sizes


def _compare(measure: Callable[[str], float], rounds: int) -> dict[str, Any]:
    taken = [{contender: measure(contender) for contender in CONTENDERS} for _ in range(rounds)]
    return {
        contender: {
            "figure": spread([each[contender] for each in taken]),
            "ours_against": spread([each[OURS] / each[contender] for each in taken]),
        }
        for contender in CONTENDERS
    }


def measure(
    rounds: int, seconds: float = 1, workers: int = 90, tasks: tuple[int, ...] = (1000, 10_000)
) -> dict[str, Any]:
    with tempfile.TemporaryDirectory(prefix="bench-locks-", dir=current_folder()) as directory:
        name, hogs = f"{directory}/lock", []
        cycle = partial(_cycle, name=name, seconds=seconds / 5)
        crowd, few = partial(_crowd, name=name, workers=workers, seconds=seconds), max(2, rounds // 2)
        try:
            _compare(partial(cycle, seconds=seconds / 50), 2)  # warms up
            results = {"cycle_idle": _compare(cycle, rounds), "crowd": _compare(crowd, few)}
            try:
                hogs.extend(fork_hog() for _ in range(2 * len(os.sched_getaffinity(0))))
                results["cycle_busy"] = _compare(cycle, rounds)
                results["crowd_busy"] = _compare(crowd, few)
            finally:
                end_children(hogs)
            results["task_us"] = {str(count): _tasks(name, count) for count in tasks}
            results["slot_us"] = {str(count): _fill(f"{name} slots", count) for count in (64, 256, 896)}
            return {**results, "workers": workers, "bytes": _sizes(name)}
        finally:
            shmcons.remove(name)


def render(results: dict[str, Any]) -> None:
    say("Locking", "bold")
    columns = {
        "cycle_idle": "µs a new key, idle",
        "cycle_busy": "busy",
        "crowd": f"turns a second, {results['workers']} workers",
        "crowd_busy": "busy",
    }
    table(
        ["", *(heading for each in columns.values() for heading in (each, "Lease ÷ it"))],
        (
            [name, *(figure["median"] for key in columns for figure in results[key][name].values())]
            for name in CONTENDERS
        ),
    )
    table(["waiting tasks", "µs of CPU each"], map(list, results["task_us"].items()))
    table(["slots filled", "µs of CPU each"], map(list, results["slot_us"].items()))
    table(["", "bytes"], map(list, results["bytes"].items()))
    say()
