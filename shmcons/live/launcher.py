"""Answers one of a caller's requests: a job to run, or a function to call.

The caller may have threads, a large heap, or no file to import again, and it may be killed at any moment. So
a launcher, which is small and ours, owns the workers. Each kind of worker has its own `launcher.main`.
"""

from collections.abc import Callable
from typing import Any

from shmcons.errors import Error, IncompleteError
from shmcons.live.interpreter import Link
from shmcons.live.job import ANSWER, FAILURE, PROGRESS, Job
from shmcons.live.pool import Pool
from shmcons.live.supervisor import Supervisor


def answer(pool: Pool, caller: Link, task: Job | Callable[..., object], arguments: Any) -> None:
    reply: tuple[int, object]
    try:
        if isinstance(task, Job):
            reply = (
                ANSWER,
                Supervisor(pool, task, arguments, lambda *news: caller.send((PROGRESS, news))).run(),
            )
        else:
            reply = ANSWER, task(*arguments)
    except (Error, ValueError, TypeError, MemoryError) as error:
        reply = FAILURE, error
    except OSError as error:
        reply = (
            FAILURE,
            IncompleteError(f"the machine refused: {error.strerror}; raise that limit (ulimit -a)"),
        )
    caller.send(reply)
