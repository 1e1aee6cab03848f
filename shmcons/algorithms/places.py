"""Where in a user's source something happens."""

import linecache
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from types import FrameType
from typing import NamedTuple

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__))) + os.sep
_LIBRARIES = os.path.dirname(traceback.__file__) + os.sep
_ALGORITHMS = tuple(
    os.path.join(_PACKAGE, *part.split("/"), "")
    for part in ("examples", "protocols/binary", "protocols/values", "timeliness", "lab/checks")
)


class Place(NamedTuple):
    file: str
    line: int
    text: str

    def __str__(self) -> str:
        return f"{os.path.basename(self.file)}:{self.line}"


def user_frames() -> Iterator[FrameType]:
    """The calling algorithm's frames, innermost first, up to the driver that runs it."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame.f_code.co_name != "_run_process":
        if not _is_machinery(frame.f_code.co_filename):
            yield frame
        frame = frame.f_back


def current_place() -> Place | None:
    frame = next(user_frames(), None)
    return None if frame is None else _place(frame.f_code.co_filename, frame.f_lineno)


def place_of(error: BaseException) -> Place | None:
    """The last line outside this package's drivers that the error passed through."""
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        return _place(error.filename, error.lineno)
    lines = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    theirs = [each for each in lines if not _is_machinery(each[0])]
    own = [each for each in theirs if not each[0].startswith(_LIBRARIES)] or theirs
    return _place(*own[-1]) if own else None


def describe_error(error: BaseException) -> str:
    place = place_of(error)
    what = f"{type(error).__name__}: {error}" if str(error) else type(error).__name__
    return f"{what} ({place.file}, line {place.line})" if place else what


@contextmanager
def blaming(what: str) -> Iterator[None]:
    """An error in a user's code is bad input, told with their file and line."""
    try:
        yield
    except (Exception, SystemExit) as error:
        raise ValueError(f"{what}: {describe_error(error)}") from error


def _place(file: str, line: int) -> Place:
    return Place(file, line, linecache.getline(file, line).strip())


@cache
def _is_machinery(file: str) -> bool:
    if file.startswith(("<frozen ", "shmcons/")) or file.endswith(
        "contextlib.py"
    ):  # compiled code is relative
        return True
    return file.startswith(_PACKAGE) and not file.startswith(_ALGORITHMS)
