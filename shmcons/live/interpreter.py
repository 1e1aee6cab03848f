"""Starts a fresh Python that calls one module's `main`, with a two-way pipe to it, on any system.

Unlike multiprocessing's spawn, it never imports the program's own `__main__`, so that needs no guard.
"""

import os
import subprocess
import sys
from contextlib import ExitStack
from multiprocessing import connection
from typing import Any

from shmcons.errors import IncompleteError

Link = Any
"""One end of a multiprocessing.Pipe, whose class differs between systems."""

_BOOT = (
    "import sys; sys.path[:] = sys.argv[1:]; from {module} import main; "
    "from shmcons.live.interpreter import inherited_link; main(inherited_link({end}), *{arguments!r})"
)


def start_python(
    module: str, *arguments: int | str, descriptors: tuple[int, ...] = (), detached: bool = False
) -> tuple["subprocess.Popen[bytes]", Link]:
    """The child calls `main(link, *arguments)`. If `detached`, a Ctrl-C at the terminal does not reach it."""
    if getattr(sys, "frozen", False) or not sys.executable:  # its executable would start the program again
        raise IncompleteError(
            "a frozen program has no Python to start processes with; start them yourself, and give "
            "each a shmcons.Consensus"
        )
    # What a user's algorithm prints stays out of our JSON. A file that reuses number 2 is not stderr.
    output = 2 if _has_stderr() else subprocess.DEVNULL
    ours, theirs = _pipe()
    with theirs, ExitStack() as on_failure:
        on_failure.enter_context(ours)
        boot = _BOOT.format(module=module, end=theirs.fileno(), arguments=arguments)
        process = subprocess.Popen(
            [_executable(), "-uB" if sys.dont_write_bytecode else "-u", "-c", boot, *map(str, sys.path)],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            **_handing_over(theirs.fileno(), descriptors, detached),
        )
        on_failure.pop_all()
    return process, ours


def _has_stderr() -> bool:
    try:
        return os.get_inheritable(2)
    except OSError:
        return False


if sys.platform == "win32":
    _pipe = connection.Pipe

    def _executable() -> str:
        """A venv's python.exe starts the real one as its child, which a fault would then miss."""
        return sys._base_executable

    def _handing_over(end: int, descriptors: tuple[int, ...], detached: bool) -> dict[str, Any]:
        os.set_handle_inheritable(end, True)
        # With no console to inherit, each child would open a window.
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | (0 if _has_stderr() else subprocess.CREATE_NO_WINDOW)
        return {
            "env": {**os.environ, "__PYVENV_LAUNCHER__": sys.executable},  # so that it is in our venv
            "startupinfo": subprocess.STARTUPINFO(lpAttributeList={"handle_list": [end]}),
            "creationflags": flags if detached else 0,
        }

    def inherited_link(end: int) -> Link:
        os.set_handle_inheritable(end, False)
        return connection.PipeConnection(end)

else:

    def _executable() -> str:
        return sys.executable

    def _pipe() -> tuple[Link, Link]:
        ends = []
        for end in connection.Pipe():
            with end:
                os.set_blocking(end.fileno(), True)  # gevent's sockets are not
                ends.append(connection.Connection(above_the_streams(end.fileno())))
        return ends[0], ends[1]

    def _handing_over(end: int, descriptors: tuple[int, ...], detached: bool) -> dict[str, Any]:
        return {"pass_fds": (end, *descriptors), "start_new_session": detached}

    def inherited_link(end: int) -> Link:
        os.set_inheritable(end, False)
        return connection.Connection(end)


def above_the_streams(descriptor: int) -> int:
    """A duplicate that has not the number of a standard stream, even if the program has closed those."""
    with ExitStack() as low:
        while (duplicate := os.dup(descriptor)) <= 2:
            low.callback(os.close, duplicate)
        return duplicate
