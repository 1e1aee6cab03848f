"""The CPUs, memory and processes that a run may take, so that one that cannot fit is refused at once."""

import os
import sys
from collections.abc import Iterable
from itertools import islice
from typing import Any, NamedTuple

from shmcons.arguments import whole
from shmcons.errors import IncompleteError

# Windows has strict classes of priority, under which a hog would starve a worker for good.
HAS_NICENESS = sys.platform != "win32"


class Limits(NamedTuple):
    """What is still free. None is no limit that we know of."""

    memory_bytes: int
    address_bytes: int | None = None
    processes: int | None = None


def bytes_per_worker(portable: bool) -> int:
    return (16 if portable else 2) << 20


def free_resources(portable: bool) -> Limits:
    if portable:
        import psutil

        return Limits(psutil.virtual_memory().available)
    import resource

    from shmcons.blocks import limits

    caps = limits.free_processes(), limits.ulimit(resource.RLIMIT_NPROC)
    processes = min((each for each in caps if each is not None), default=None)
    return Limits(limits.free_memory(), limits.free_address_space(), processes)


def spare_memory(workers: int, portable: bool) -> int:
    """The bytes that are free once this many workers have started."""
    free, addresses, processes = free_resources(portable)
    if processes is not None and processes < workers:
        raise IncompleteError(
            f"this needs {workers} processes, and 'ulimit -u' or the cgroup leaves {processes}; raise it"
        )
    if (needed := workers * bytes_per_worker(portable)) > free:
        raise IncompleteError(
            f"{workers} processes need about {needed >> 20} MiB, and {free >> 20} MiB are free; use fewer"
        )
    return free - needed if addresses is None else min(free - needed, addresses)


def pinnable_cpus() -> list[int]:
    """Those that this process may run on. Empty on macOS, which cannot pin a process."""
    if hasattr(os, "sched_getaffinity"):  # saves importing psutil
        return sorted(os.sched_getaffinity(0))
    import psutil

    return sorted(psutil.Process().cpu_affinity()) if hasattr(psutil.Process, "cpu_affinity") else []


def cpu_count() -> int:
    return len(pinnable_cpus()) or os.cpu_count() or 1


def choose_cpus(cpus: Any) -> frozenset[int]:
    allowed = frozenset(pinnable_cpus())
    if cpus is None:
        return allowed
    if not allowed:
        raise ValueError("this system cannot pin a process to CPUs; leave out cpus (--cpus)")
    if isinstance(cpus, str) or not isinstance(cpus, Iterable):
        raise TypeError(f"cpus must be a list of CPU numbers, not {cpus!r}")
    chosen = frozenset(whole("each CPU", cpu) for cpu in islice(cpus, 1 << 16))
    if not chosen or not chosen <= allowed:
        problem = f"CPU {min(chosen - allowed)} is not available" if chosen else "cpus is empty"
        raise ValueError(f"{problem}; choose from {', '.join(map(str, sorted(allowed)))}")
    return chosen


def choose_nice(nice: object) -> bool:
    if nice and not HAS_NICENESS:
        raise ValueError("this system has no niceness; leave out nice (--nice)")
    return bool(nice)
