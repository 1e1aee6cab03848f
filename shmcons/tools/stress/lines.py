"""Lets an algorithm put code that has no port, such as a handle, under the faults of a real run."""

import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any


@contextmanager
def at_each_line(files: Collection[str], action: Callable[[FrameType], object]) -> Iterator[None]:
    """Call `action` before each line that runs in these source files.

    If it loads a register, each line is a step of the run, at which the worker may yield or be struck.
    """

    def on_line(frame: FrameType, event: str, _: object) -> Any:
        if frame.f_code.co_filename not in files:
            return None
        if event == "line":
            action(frame)
        return on_line

    sys.settrace(on_line)
    try:
        yield
    finally:
        sys.settrace(None)
