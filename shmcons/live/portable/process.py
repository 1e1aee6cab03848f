"""Starts and ends a launcher of portable workers."""

import os
import subprocess
from contextlib import suppress

import psutil

from shmcons.live.interpreter import start_python
from shmcons.live.pool import LauncherProcess

_SECONDS_TO_END = 10


class PortableLauncher(LauncherProcess):
    def __init__(self) -> None:
        self.process, self.link = start_python("shmcons.live.portable.launcher", os.getpid(), detached=True)
        self._descendants: list[psutil.Process] = []

    def fetch(self, traces: list[bytes]) -> list[bytes]:
        return traces

    def end(self) -> None:
        with self.link, suppress(OSError, psutil.Error):
            if self.process.poll() is None:
                self._descendants = psutil.Process(self.process.pid).children(recursive=True)
                self.link.send(None)  # closing would not tell it, if a fork of ours holds the link too
        try:
            self.process.wait(_SECONDS_TO_END)
        except subprocess.TimeoutExpired:
            self.process.kill()  # and so its workers
            self.process.wait()

    def left_processes(self) -> bool:
        return any(map(_is_alive, self._descendants))


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
