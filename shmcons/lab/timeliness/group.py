"""A group of real monitor processes that can be killed, stopped and delayed, and that report what they see.

Their block has no name, so nothing is left of it however the parent ends.
"""

import json
import mmap
import os
import select
import signal
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import psutil

from shmcons.blocks.block import Block, fill
from shmcons.blocks.header import new_header
from shmcons.blocks.kernel import Descriptor
from shmcons.errors import IncompleteError
from shmcons.handles.monitor import Monitor
from shmcons.live.lifetime import end_children, fork_child
from shmcons.live.memory_file import memory_file
from shmcons.registers.port import Port
from shmcons.timeliness.settings import microseconds, plan_of

Shape = tuple[str, int | None, int | None]
"""The arguments of Monitor.overlay."""


class View(NamedTuple):
    leader: int | None
    live: tuple[int, ...]
    edges: tuple[tuple[int, int], ...]


class Sighting(NamedTuple):
    """A member's view, from this time on its monotonic clock until its next sighting."""

    time: float
    seat: int
    view: View


class _Reporter(Monitor):
    """An ordinary monitor, on its ordinary thread, that obeys the table of delays and reports each change."""

    def __init__(self, block: Block, seat: int, shape: Shape, delays: Port, pipe: int) -> None:
        self._shape, self._delays, self._pipe = shape, delays, pipe
        self._reported: View | None = None
        self._join(block, seat, True, {})

    def step(self) -> None:
        for other, sender in self._member.senders.items():
            sender.delay = self._delays.load(self.seat * self._plan.procs + other)
        super().step()
        view = View(self.leader(), tuple(sorted(self.live())), self.overlay(*self._shape).edges)
        if view != self._reported:
            # A line is below PIPE_BUF, so it is written whole or not at all; if not, the next step retries.
            with suppress(BlockingIOError):
                os.write(self._pipe, json.dumps([time.monotonic(), self.seat, *view]).encode() + b"\n")
                self._reported = view


class Group:
    def __init__(self, settings: Mapping[str, Any], shape: Shape = ("tree", None, None)) -> None:
        self.procs: int = settings["procs"]
        self.pids: dict[int, int] = {}
        self.stopped: set[int] = set()
        self._shape = shape
        header = new_header("timeliness", dict(settings), plan_of(settings).words)
        with open(memory_file("shmcons-timeliness"), "r+b", buffering=0) as file:
            fill(file.fileno(), header)
            self.block = Block(
                Descriptor().open(f"/proc/self/fd/{file.fileno()}", os.O_RDWR), "an unnamed block", header
            )
        self._delays = Port(mmap.mmap(-1, 8 * self.procs**2))
        self._inbox, self._outbox = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        self._partial = b""

    @property
    def running(self) -> set[int]:
        return self.pids.keys() - self.stopped

    def start(self, seat: int) -> None:
        def member() -> None:
            _Reporter(self.block, seat, self._shape, self._delays, self._outbox)._stepper.join()

        self.pids[seat] = fork_child(member)

    def kill(self, seat: int) -> None:
        self.stopped.discard(seat)
        end_children([self.pids.pop(seat)])

    def stop(self, seat: int) -> None:
        os.kill(self.pids[seat], signal.SIGSTOP)
        self.stopped.add(seat)

    def resume(self, seat: int) -> None:
        os.kill(self.pids[seat], signal.SIGCONT)
        self.stopped.discard(seat)

    def delay(self, sender: int, receiver: int, seconds: float) -> None:
        self._delays.store(sender * self.procs + receiver, microseconds(seconds))

    def cpu_seconds(self, seat: int) -> float:
        used = psutil.Process(self.pids[seat]).cpu_times()
        return float(used.user + used.system)

    def sightings(self, timeout: float) -> list[Sighting]:
        """What has been reported, after waiting up to `timeout` for the first report."""
        poller = select.poll()
        poller.register(self._inbox, select.POLLIN)
        if not poller.poll(1000 * min(max(timeout, 0), 0.5)):
            self._check_alive()
            return []
        *lines, self._partial = (self._partial + os.read(self._inbox, 1 << 16)).split(b"\n")
        return [
            Sighting(when, seat, View(leader, tuple(live), tuple(map(tuple, edges))))
            for when, seat, leader, live, edges in map(json.loads, lines)
        ]

    def __enter__(self) -> "Group":
        return self

    def __exit__(self, *_: object) -> None:
        end_children(list(self.pids.values()))
        self.pids.clear()
        os.close(self._inbox)
        os.close(self._outbox)

    def _check_alive(self) -> None:
        for seat, pid in self.pids.items():
            if os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                raise IncompleteError(f"the process on seat {seat} ended, and not by any fault asked for")
