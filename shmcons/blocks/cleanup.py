"""A small shell that removes a process's owned blocks once it and its forks have ended.

It waits for the end of a pipe, and knows the blocks by the start of their names. So nothing is ever written
to it. The stock resource tracker writes to its pipe's number for good, whatever file has that number by then.
"""

import fcntl
import os
import secrets
import subprocess
from contextlib import suppress

# In the background, so that it is no child of the program's, whose wait() it would disturb.
_SCRIPT = """trap '' HUP INT TERM; exec 3<&0; (read _ <&3; rm -f "$0"/$1) &"""

_current: tuple[str, int, os.stat_result] | None = None


def removable_stem(folder: str) -> str:
    """The start of a path. Any file that adds 8 characters to it will be removed."""
    global _current
    if _current:
        stem, pipe, status = _current
        with suppress(OSError):
            is_running = os.path.samestat(os.fstat(pipe), status) and status.st_uid == os.geteuid()
            if is_running and os.path.dirname(stem) == folder:
                return stem
    stem = f"{folder}/shmcons_{secrets.token_hex(4)}"
    pipe = remove_at_exit(f"{stem}????????")
    _current = stem, pipe, os.fstat(pipe)
    return stem


def remove_at_exit(pattern: str) -> int:
    """Have files removed at the end. The path's last part is a shell's pattern. Leave the result open."""
    reading, writing = os.pipe()
    try:
        with suppress(FileNotFoundError):  # with no shell, `shmcons ls` shows what a killed process leaves
            quiet = subprocess.DEVNULL
            command = ["/bin/sh", "-c", _SCRIPT, *os.path.split(pattern)]
            subprocess.call(
                command, stdin=reading, stdout=quiet, stderr=quiet, cwd="/", env={}, start_new_session=True
            )
        pipe = fcntl.fcntl(writing, fcntl.F_DUPFD_CLOEXEC, 3)
    finally:
        os.close(reading)
        os.close(writing)
    return pipe
