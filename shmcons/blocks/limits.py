"""What this process may still take, under the machine's size, its ulimits and its cgroups (v1 or v2).

Each answer is an estimate, for refusing early and clearly what the kernel would answer with a kill.
"""

import os
import re
import resource
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

PROC = Path("/proc")

_MEMORY_FILES = [  # the limit, the use, and the keys in memory.stat of caches that the kernel can drop
    ("memory.max", "memory.current", ("active_file", "inactive_file")),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", ("total_active_file", "total_inactive_file")),
]


def free_memory() -> int:
    """Bytes for this process and its children together. Pages of /dev/shm count too."""
    free = 1024 * _numbers(PROC / "meminfo")["MemAvailable"]
    for group in _cgroups("memory"):
        for limit, use, caches in _MEMORY_FILES:
            if (left := _left(group / limit, group / use)) is not None and left < free:
                counts = _numbers(group / "memory.stat")
                free = min(free, left + sum(counts.get(key, 0) for key in caches))
    return max(0, free)


def free_address_space() -> int | None:
    """Bytes that this one process may still allocate under `ulimit -v` and `-d`; None for no limit."""
    used = _numbers(PROC / "self/status")
    limits = {"VmSize": ulimit(resource.RLIMIT_AS), "VmData": ulimit(resource.RLIMIT_DATA)}
    return _least(limit - 1024 * used.get(key, 0) for key, limit in limits.items() if limit is not None)


def free_processes() -> int | None:
    """How many more processes and threads may start; None for no limit."""
    left = [_left(group / "pids.max", group / "pids.current") for group in _cgroups("pids")]
    if os.getuid() != 0 and (limit := ulimit(resource.RLIMIT_NPROC)) is not None:  # root is exempt
        left.append(limit - _own_threads())
    return _least(left)


def largest_file(directory: str) -> int | None:
    """Bytes of the largest file that fits there, under `ulimit -f` too; None for no limit."""
    room = os.statvfs(directory)
    return _least([room.f_bavail * room.f_frsize if room.f_blocks else None, ulimit(resource.RLIMIT_FSIZE)])


def ulimit(kind: int) -> int | None:
    soft = resource.getrlimit(kind)[0]
    return None if soft < 0 else soft


def _least(amounts: Iterable[int | None]) -> int | None:
    return min((max(0, amount) for amount in amounts if amount is not None), default=None)


def _left(limit: Path, use: Path) -> int | None:
    try:
        return int(limit.read_text()) - int(use.read_text())
    except (OSError, ValueError):  # no such controller here, or "max"
        return None


def _numbers(path: Path) -> dict[str, int]:
    """The first number of each line that has a key and a number."""
    rows = (line.split() for line in _lines(path))
    return {row[0].rstrip(":"): int(row[1]) for row in rows if row[1:] and row[1].isdecimal()}


def _lines(path: Path) -> list[str]:
    """A name may hold any character. The kernel ends a line only with a newline."""
    try:
        return [line for line in os.fsdecode(path.read_bytes()).split("\n") if line]
    except OSError:  # a process that has just ended, or a kernel without cgroups
        return []


def _own_threads() -> int:
    statuses = (_numbers(process / "status") for process in PROC.iterdir() if process.name.isdecimal())
    return sum(status["Threads"] for status in statuses if status.get("Uid") == os.getuid())


def _cgroups(controller: str) -> Iterator[Path]:
    """The directories of our cgroup and of those above it, since each one's limit binds."""
    own: dict[str, str] = {}
    for line in _lines(PROC / "self/cgroup"):
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own["cgroup" if controllers else "cgroup2"] = path
    for line in _lines(PROC / "self/mountinfo"):
        _, _, _, root, place, *_, kind, _, options = map(_unescaped, line.split(" "))
        if kind in own and (kind == "cgroup2" or controller in options.split(",")):
            with suppress(ValueError):  # this mount shows another part of the tree
                below = Path(own[kind]).relative_to(root)
                yield from (place / each for each in (below, *below.parents))


def _unescaped(field: str) -> str:
    """mountinfo writes a space, a tab, a newline and a backslash in octal."""
    return re.sub(r"\\([0-7]{3})", lambda escape: chr(int(escape[1], 8)), field)
