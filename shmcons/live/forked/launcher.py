"""The loop of a launcher that forks its workers. SIGTERM ends it, and Linux sends that if the caller dies."""

import gc
import signal
from contextlib import closing, suppress
from multiprocessing.connection import wait

from shmcons.live.forked.pool import ForkedPool, Terminated
from shmcons.live.interpreter import Link
from shmcons.live.job import Job
from shmcons.live.launcher import answer
from shmcons.live.lifetime import die_with


def main(caller: Link, parent: int, traces: int) -> None:
    with closing(ForkedPool(traces)) as pool, suppress(Terminated, EOFError, ConnectionError):
        die_with(parent, signal.SIGTERM)
        gc.freeze()
        handler = signal.getsignal(signal.SIGTERM)
        while True:
            readable = wait([pool.signalled, caller])
            pool.check_signals()
            if caller in readable:
                task, arguments = caller.recv()
                if not isinstance(task, Job):  # a call may take minutes, and it owns nothing
                    signal.signal(signal.SIGTERM, signal.SIG_DFL)
                answer(pool, caller, task, arguments)
                signal.signal(signal.SIGTERM, handler)
