"""The loop of a launcher of portable workers. A thread listens to the caller, and ends all when that goes."""

import os
import threading
import traceback
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, NoReturn

from shmcons.live.interpreter import Link
from shmcons.live.launcher import answer
from shmcons.live.portable.pool import PortablePool

_SECONDS_BETWEEN_LOOKS = 0.25


def main(caller: Link, parent: int) -> NoReturn:
    _allow_many_descriptors()
    pool, requests = PortablePool(), SimpleQueue[Any]()

    def listen() -> None:
        with suppress(EOFError, OSError):
            while os.getppid() == parent:  # a fork of the caller may keep the link open
                if caller.poll(_SECONDS_BETWEEN_LOOKS):
                    if (request := caller.recv()) is None:
                        return
                    requests.put(request)

    def serve() -> None:
        with suppress(ConnectionError):
            while True:
                answer(pool, caller, *requests.get())

    def end_after(work: Any) -> NoReturn:
        status = 1
        try:
            work()
            status = 0
        except BaseException:
            traceback.print_exc()
        try:
            pool.close()
        finally:
            os._exit(status)

    threading.Thread(target=end_after, args=[listen]).start()
    end_after(serve)


def _allow_many_descriptors() -> None:
    """Each worker takes one, and macOS allows 256 unless asked for more."""
    with suppress(ImportError, ValueError):  # Windows has no such limit
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        most = 10_240  # macOS's OPEN_MAX, past which it may refuse though the hard limit is infinite
        if 0 <= soft < most:
            resource.setrlimit(resource.RLIMIT_NOFILE, (most if hard < 0 else min(most, hard), hard))
