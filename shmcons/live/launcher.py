"""The small process that forks the workers and owns their block.

The caller may have threads, a large heap, or no file to import again. Forking this instead is safe and
quick wherever the call came from.
"""

import gc
import signal
from contextlib import suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait

from shmcons.errors import Error, IncompleteError
from shmcons.live.job import ANSWER, FAILURE, PROGRESS, Job
from shmcons.live.lifetime import die_with
from shmcons.live.pool import Dismissed, Pool
from shmcons.live.referee import Referee


def main(parent: int, socket: int, traces: int, notes: int) -> None:
    pool, caller = Pool(traces, notes), Connection(socket)
    die_with(parent, signal.SIGTERM)
    gc.freeze()
    try:
        with suppress(Dismissed, EOFError, ConnectionError):
            while True:
                readable = wait([pool.signalled, socket])
                pool.heed()
                if socket in readable:
                    caller.send(_answer(pool, caller))
    finally:
        pool.tidy(pool.workers)
        resource_tracker._resource_tracker._stop()  # type: ignore[attr-defined]  # or it would outlive us


def _answer(pool: Pool, caller: Connection) -> tuple[int, object]:
    task, arguments = caller.recv()
    try:
        if isinstance(task, Job):
            return ANSWER, Referee(
                pool, task, arguments, lambda *news: caller.send((PROGRESS, news))
            ).conduct()
        heed = signal.signal(signal.SIGTERM, signal.SIG_DFL)  # a call may take minutes, and it owns nothing
        try:
            return ANSWER, task(*arguments)
        finally:
            signal.signal(signal.SIGTERM, heed)
    except (Error, ValueError, TypeError, MemoryError) as error:
        return FAILURE, error
    except OSError as error:
        return FAILURE, IncompleteError(
            f"the machine refused: {error.strerror}; raise that limit (ulimit -a)"
        )
