"""Finds the file and line of a user's source where a step or an error happens."""

import inspect
import linecache
import os
import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import accumulate, pairwise
from types import FrameType
from typing import NamedTuple

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__))) + os.sep
_LIBRARIES = os.path.dirname(traceback.__file__) + os.sep


class Place(NamedTuple):
    file: str
    line: int
    text: str

    def __str__(self) -> str:
        return f"{os.path.basename(self.file)}:{self.line}"


def user_frames() -> Iterator[FrameType]:
    """The calling algorithm's frames, innermost first, up to the driver that runs it."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and not _is_root(frame):
        if not is_machinery(frame.f_code.co_filename):
            yield frame
        frame = frame.f_back


def current_place() -> Place | None:
    frame = next(user_frames(), None)
    return None if frame is None else place_at(frame)


def place_at(frame: FrameType) -> Place:
    return _place(frame.f_code.co_filename, frame.f_lineno)


def place_of(error: BaseException) -> Place | None:
    """The last line outside this package's drivers that the error passed through."""
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        return _place(error.filename, error.lineno)
    frames = traceback.walk_tb(error.__traceback__)
    lines = [(frame.f_code.co_filename, line) for frame, line in frames if not is_generated(frame)]
    theirs = [each for each in lines if not is_machinery(each[0])]
    own = [each for each in theirs if not is_standard(each[0])] or theirs
    return _place(*own[-1]) if own else None


def definition_of(function: Callable[..., object]) -> Place | None:
    code = getattr(function, "__code__", None)
    return None if code is None else _place(code.co_filename, code.co_firstlineno)


def describe_error(error: BaseException) -> str:
    place = place_of(error)
    what = f"{type(error).__name__}: {error}" if str(error) else type(error).__name__
    return f"{what} ({place.file}, line {place.line})" if place else what


def is_from_handler(error: BaseException) -> bool:
    """Whether a signal handler raised it. Python runs those within whatever code the signal interrupts."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    handlers = [signal.getsignal(number) for number in signal.valid_signals()]
    installed = [getattr(handler, "__code__", None) for handler in handlers]
    for interrupted, frame in pairwise(frames):
        # One that has uninstalled itself, or is wrapped, was still given the frame beneath it.
        names, rest, _, values = inspect.getargvalues(frame)
        arguments = [*map(values.get, names), *(values.get(rest) or () if rest else ())]
        is_given_its_caller = any(
            isinstance(number, int) and each is interrupted for number, each in pairwise(arguments)
        )
        if is_given_its_caller or frame.f_code in installed:
            return True
    return False


@contextmanager
def blaming(what: str) -> Iterator[None]:
    """An error in a user's code is bad input, told with their file and line."""
    try:
        yield
    except (Exception, SystemExit) as error:
        if is_from_handler(error):
            raise
        raise ValueError(f"{what}: {describe_error(error)}") from error


def within_package(file: str) -> str | None:
    """Such as "algorithms/port.py", if the file is one of this package's."""
    for start in _PACKAGE, "shmcons/":  # only compiled code has a relative path
        if file.startswith(start):
            return file.removeprefix(start).replace(os.sep, "/")
    return None


def _is_root(frame: FrameType) -> bool:
    return frame.f_code.co_name == "run_process" and is_machinery(frame.f_code.co_filename)


def _place(file: str, line: int) -> Place:
    return Place(file, line, linecache.getline(file, line).strip())


def is_generated(frame: FrameType) -> bool:
    """Whether `exec` or a dataclass made its code, which then has no source to show."""
    return frame.f_code.co_filename == "<string>" and frame.f_globals.get("__file__") is not None


def is_standard(file: str) -> bool:
    return file.startswith(_LIBRARIES) and "-packages" not in file


@cache
def is_machinery(file: str) -> bool:
    """Whether a file runs algorithms, as a driver does, rather than being part of one."""
    is_compiled = file.startswith("shmcons/")  # only compiled code has a relative path
    if is_compiled or file.startswith("<frozen ") or file.endswith("contextlib.py"):
        return True
    return file.startswith(_PACKAGE) and not _holds_algorithms(file)


def _holds_algorithms(file: str) -> bool:
    """A package of ours says so itself, with `HOLDS_ALGORITHMS = True`, so that it can be moved."""
    folders = file.removeprefix(_PACKAGE).split(os.sep)[:-1]
    packages = accumulate(folders, "{}.{}".format, initial="shmcons")
    return any(getattr(sys.modules.get(package), "HOLDS_ALGORITHMS", False) for package in packages)
