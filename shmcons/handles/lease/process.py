"""Identifies this process, and tells from /proc whether a holder's process is running, stopped or dead."""

import os
import zlib
from functools import lru_cache
from typing import NamedTuple

from shmcons.handles.cell.native import own_pid
from shmcons.handles.lease.record import Details

RUNNING, STOPPED, DEAD = "running", "stopped", "dead"

_EXITING = 4  # PF_EXITING
_STATE, _FLAGS, _THREADS, _START_TIME, _STACK = 0, 6, 17, 19, 25  # in /proc/PID/stat, after the name


class Identity(NamedTuple):
    pid: int
    clock: int
    """Its time namespace, or 0 if there is only one."""
    pid_namespace: int
    """0 if /proc does not show this namespace."""
    start_time: int
    image: int
    """Differs after an exec, since it is a hash of where the stack begins. Never 0."""


def own_identity() -> Identity:
    return _identify(own_pid())


def state_of(pid: int, details: Details) -> str | None:
    """None if we cannot tell, as for a process in another pid namespace, or one that is half-way out."""
    if not details.pid_namespace or details.pid_namespace != own_identity().pid_namespace:
        return None
    if (fields := _stat(pid)[1]) is None:
        return None if _exists(pid) else DEAD  # /proc may hide other users' processes
    if int(fields[_START_TIME]) != details.start_time:  # another process, or another time namespace's view
        return None
    if int(fields[_FLAGS]) & _EXITING or fields[_STATE] == b"Z":  # its first thread; others may go on
        return DEAD if fields[_STATE] == b"Z" and fields[_THREADS] == b"1" else None
    return STOPPED if fields[_STATE] in b"Tt" else RUNNING


def is_earlier_self(pid: int, details: Details) -> bool:
    """Whether the holder is this very process, as it was before an exec."""
    own = own_identity()
    is_own = (pid, details.pid_namespace, details.start_time) == (own.pid, own.pid_namespace, own.start_time)
    return is_own and own.pid_namespace != 0 and details.image != own.image


@lru_cache(maxsize=1)
def _identify(pid: int) -> Identity:
    shown_pid, fields = _stat("self")
    if fields is None or shown_pid != pid:
        return Identity(pid, _namespace("time"), 0, 0, 1)
    image = 1 + zlib.crc32(fields[_STACK])
    return Identity(pid, _namespace("time"), _namespace("pid"), int(fields[_START_TIME]), image)


def _stat(process: int | str) -> tuple[int, list[bytes] | None]:
    try:
        with open(f"/proc/{process}/stat", "rb", buffering=0) as file:
            text = file.read(4096)
    except (FileNotFoundError, ProcessLookupError, PermissionError):
        return 0, None
    return int(text.partition(b" ")[0]), text.rpartition(b")")[2].split()


def _namespace(kind: str) -> int:
    try:
        return os.stat(f"/proc/self/ns/{kind}").st_ino
    except (FileNotFoundError, PermissionError):  # before Linux 5.6 there is only one clock
        return 0


def _exists(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass
    return True


os.register_at_fork(after_in_child=_identify.cache_clear)  # in a new pid namespace, a pid can repeat
