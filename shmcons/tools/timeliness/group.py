"""A group of real monitor processes that can be killed, stopped and delayed, and that report what they see.

Their block has no name, so nothing is left of it however the parent ends.
"""

import json
import mmap
import os
import signal
import time
import traceback
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from functools import partial
from multiprocessing.connection import wait
from typing import Any, NamedTuple

from shmcons.algorithms.base import Algorithm
from shmcons.algorithms.port import AlgorithmPort
from shmcons.blocks.block import Block, attach, fill
from shmcons.blocks.header import new_header
from shmcons.blocks.owned import path_for_others
from shmcons.blocks.seats import is_held
from shmcons.errors import IncompleteError
from shmcons.handles.monitor import Monitor
from shmcons.live.forked.worker import SUCCEED
from shmcons.live.job import FAILURE
from shmcons.live.launcher_client import LauncherClient
from shmcons.live.memory_file import memory_file
from shmcons.protocols.timeliness.settings import microseconds, plan_of
from shmcons.registers.layout import Layout
from shmcons.registers.port import Port
from shmcons.runs.run import plan_run

_A_YEAR = 365 * 86_400  # the run ends when the group is closed

Shape = tuple[str, int | None, int | None]
"""The arguments of Monitor.overlay."""


class Belief(NamedTuple):
    leader: int | None
    live: tuple[int, ...]
    edges: tuple[tuple[int, int], ...]


class Sighting(NamedTuple):
    """A member's view, from this time on its monotonic clock until its next sighting."""

    time: float
    seat: int
    view: Belief


class _Reporter(Monitor):
    """An ordinary monitor, on its ordinary thread, that obeys the table of delays and reports each change."""

    def __init__(self, block: Block, seat: int, shape: Shape, delays: Port, pipe: int) -> None:
        self._shape, self._delays, self._pipe = shape, delays, pipe
        self._reported: Belief | None = None
        self._join(block, seat, True, {})

    def step(self) -> None:
        for other, sender in self._member.senders.items():
            sender.delay = self._delays.load(self.seat * self._plan.procs + other)
        super().step()
        view = Belief(self.leader(), tuple(sorted(self.live())), self.overlay(*self._shape).edges)
        if view != self._reported:
            # A line is below PIPE_BUF, so it is written whole or not at all; if not, the next step retries.
            with suppress(BlockingIOError):
                os.write(self._pipe, json.dumps([time.monotonic(), self.seat, *view]).encode() + b"\n")
                self._reported = view


class _Members(Algorithm):
    """Each worker says that it is there, waits to be given a seat, and is a member until it is killed.

    The orders are the delay of each link, and then a word with the seat for whoever is woken next.
    """

    def __init__(self, procs: int, layout: Layout, paths: list[str], shape: Shape) -> None:
        self.paths, self.shape = paths, shape

    def process(self, port: AlgorithmPort, seat: int) -> None:
        block, orders, pipe = attach(self.paths[0]), _map(self.paths[1]), os.open(self.paths[2], os.O_WRONLY)
        os.write(pipe, b"%d\n" % os.getpid())
        os.set_blocking(pipe, False)
        signal.sigwait([SUCCEED])
        try:
            _Reporter(block, orders.load(orders.size - 1), self.shape, orders, pipe)._stepper.join()
        except Exception:
            traceback.print_exc()
        os._exit(0)  # so that the group notices


class Group:
    def __init__(
        self, settings: Mapping[str, Any], shape: Shape = ("tree", None, None), restarts: int = 0
    ) -> None:
        """`restarts` is the most members that will be started beyond one for each seat."""
        self.procs: int = settings["procs"]
        self.members: dict[int, int] = {}  # pids, which psutil would look up in a /proc that may not be ours
        self.stopped: set[int] = set()
        self._partial = b""
        with ExitStack() as cleanup:
            block, orders = memory_file("shmcons-timeliness"), memory_file("shmcons-orders")
            self._inbox, outbox = os.pipe()
            for descriptor in block, orders, self._inbox, outbox:
                cleanup.callback(os.close, descriptor)
            os.fchmod(block, 0o600)
            fill(block, new_header("timeliness", dict(settings), plan_of(settings).words))
            os.ftruncate(orders, 8 * (self.procs**2 + 1))
            paths = [path_for_others(each) for each in (block, orders, outbox)]
            self.block, self._delays = attach(paths[0]), _map(paths[1])
            # One more than is needed, so that the run outlives a script that kills every member.
            members, count = partial(_Members, paths=paths, shape=shape), self.procs + restarts + 1
            plan = plan_run(procs=count, seed=0, protocol=members, trace=False, timeout=_A_YEAR)
            self._launcher = cleanup.enter_context(LauncherClient())
            self._launcher.ask(plan.job, plan.entrants)
            self._idle: list[int] = []
            while len(self._idle) < count:
                self._idle += self._hear(1)
            self._close = cleanup.pop_all().close

    @property
    def running(self) -> set[int]:
        return self.members.keys() - self.stopped

    def start(self, seat: int) -> None:
        self._delays.store(self.procs**2, seat)
        self.members[seat] = self._idle.pop()
        os.kill(self.members[seat], SUCCEED)
        while not is_held(self.block, seat):
            self._check_alive()
            time.sleep(0.001)

    def kill(self, seat: int) -> None:
        self.stopped.discard(seat)
        os.kill(self.members.pop(seat), signal.SIGKILL)
        while is_held(self.block, seat):
            time.sleep(0.001)

    def stop(self, seat: int) -> None:
        os.kill(self.members[seat], signal.SIGSTOP)
        self.stopped.add(seat)

    def resume(self, seat: int) -> None:
        os.kill(self.members[seat], signal.SIGCONT)
        self.stopped.discard(seat)

    def delay(self, sender: int, receiver: int, seconds: float) -> None:
        self._delays.store(sender * self.procs + receiver, microseconds(seconds))

    def cpu_seconds(self, seat: int) -> float:
        return time.clock_gettime(~self.members[seat] << 3 | 2)  # Linux's id for that process's CPU clock

    def sightings(self, timeout: float) -> list[Sighting]:
        """What has been reported, after waiting up to `timeout` for the first report."""
        if not (reports := self._hear(min(timeout, 0.5))):
            self._check_alive()
        return [
            Sighting(when, seat, Belief(leader, tuple(live), tuple(map(tuple, edges))))
            for when, seat, leader, live, edges in reports
        ]

    def __enter__(self) -> "Group":
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def _hear(self, timeout: float) -> list[Any]:
        ready = wait([self._inbox, self._launcher.link], timeout)
        if self._launcher.link in ready:
            kind, news = self._launcher.link.recv()
            if kind == FAILURE:
                raise news
        if self._inbox not in ready:
            return []
        *lines, self._partial = (self._partial + os.read(self._inbox, 1 << 16)).split(b"\n")
        return list(map(json.loads, lines))

    def _check_alive(self) -> None:
        for seat, member in self.members.items():
            try:
                os.kill(member, 0)
            except ProcessLookupError:
                raise IncompleteError(
                    f"the process on seat {seat} ended, and not by any fault asked for"
                ) from None


def _map(path: str) -> Port:
    with open(path, "r+b") as file:
        return Port(mmap.mmap(file.fileno(), 0))
