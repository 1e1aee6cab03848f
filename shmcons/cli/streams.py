"""The standard streams of a command, which may be closed, full, or a pipe whose reader has left."""

import errno
import io
import os
import select
import sys
from typing import Any, TextIO


class Outlet(io.FileIO):
    """Drops what it cannot write, so that no file and no exit status depends on a reader."""

    failure: OSError | None = None

    def write(self, data: Any) -> int:
        if self.failure is None:
            try:
                while (written := super().write(data)) is None:  # its owner made it non-blocking
                    select.select([], [self], [])
                return written
            except OSError as error:
                is_unread = sys.platform == "win32" and error.errno == errno.EINVAL  # its word for EPIPE
                self.failure = BrokenPipeError() if is_unread else error
        return len(data)


def protect() -> Outlet | None:
    """Put outlets behind stdout and stderr, and give stdout's. A replaced stream is left alone."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:  # or the next file opened would be one of them
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    outlet = None
    if sys.stderr is sys.__stderr__ and not _is_windows_console(2):
        sys.stderr = _wrap(Outlet(2, "w", closefd=False), sys.stderr)
    if sys.stdout is sys.__stdout__ and not _is_windows_console(1):
        sys.stdout = _wrap(outlet := Outlet(1, "w", closefd=False), sys.stdout)
    return outlet


def _is_windows_console(descriptor: int) -> bool:
    """Python gives it text by a call of its own. Bytes would show in the wrong code page."""
    return sys.platform == "win32" and os.isatty(descriptor)


def _wrap(outlet: Outlet, old: TextIO | None) -> TextIO:
    by_line = outlet.fileno() == 2 or bool(
        old and (old.line_buffering or getattr(old, "write_through", False))
    )
    encoding = old.encoding if old else None
    return io.TextIOWrapper(io.BufferedWriter(outlet), encoding, "backslashreplace", line_buffering=by_line)
