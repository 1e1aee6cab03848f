"""Starts and ends a launcher that forks its workers, and reads the traces that they leave in a file."""

import os
from contextlib import ExitStack

from shmcons.live.interpreter import above_the_streams, start_python
from shmcons.live.job import Extent
from shmcons.live.memory_file import memory_file
from shmcons.live.pool import LauncherProcess


class ForkingLauncher(LauncherProcess):
    def __init__(self) -> None:
        with ExitStack() as cleanup:
            with open(memory_file("shmcons traces"), "rb", 0) as file:
                self._traces = above_the_streams(file.fileno())
            cleanup.callback(os.close, self._traces)
            self.process, self.link = start_python(
                "shmcons.live.forked.launcher",
                os.getpid(),
                self._traces,
                descriptors=(self._traces,),
                detached=True,
            )
            cleanup.callback(self.process.wait)
            cleanup.callback(self.process.terminate)
            cleanup.enter_context(self.link)
            self._cleanup = cleanup.pop_all()

    def fetch(self, traces: list[Extent]) -> list[bytes]:
        entries = [os.pread(self._traces, *extent) for extent in traces]
        os.ftruncate(self._traces, 0)
        return entries

    def end(self) -> None:
        self._cleanup.close()

    def left_processes(self) -> bool:
        try:
            os.killpg(self.process.pid, 0)
        except ProcessLookupError:
            return False
        return True
