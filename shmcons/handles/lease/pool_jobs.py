"""Tells apart the jobs that one thread of a standard thread pool runs. They share a context."""

import sys
from types import FrameType
from typing import Any
from weakref import ref

_EXECUTOR, _THREAD_POOL = ("concurrent.futures.thread", "_worker"), ("multiprocessing.pool", "worker")


def current_job() -> object:
    """Equal within a job, and never between two. None outside any. It keeps nothing of the job alive."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        function = frame.f_globals.get("__name__"), frame.f_code.co_name
        if function == _EXECUTOR:
            item = _variables(frame).get("work_item")
            return item and ref(item)
        if function == _THREAD_POOL:
            variables = _variables(frame)
            return variables.get("job"), variables.get("i")
        frame = frame.f_back
    return None


def _variables(frame: FrameType) -> dict[str, Any]:
    variables = dict(frame.f_locals)
    if sys.version_info < (3, 13):  # where the frame keeps its own copy, which would outlast the job
        frame.f_locals.clear()
    return variables
