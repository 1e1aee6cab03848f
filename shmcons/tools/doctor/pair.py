"""Runs the two sides of a litmus test at once, each in a process of its own, and pinned where that can be."""

import mmap
import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial

from shmcons.errors import IncompleteError
from shmcons.live.block import Block, attach, stop_tracker
from shmcons.live.interpreter import Link, start_python
from shmcons.live.resources import pinnable_cpus
from shmcons.live.scoreboard import clock
from shmcons.registers.port import Port

Side = Callable[..., None]
"""Takes a port and `deadline=`, and returns by that time even if the other side never comes."""

_NANOSECONDS = 2 * 10**9  # for each test, at most
_KILLED = "a process of the litmus test was killed; try again"


def run_forked(sides: Sequence[Side], words: int) -> memoryview:
    """The memory that the sides leave."""
    from shmcons.live.lifetime import end_children, fork_child  # Linux only

    memory, deadline = mmap.mmap(-1, 8 * words), clock() + _NANOSECONDS

    def take_part(number: int) -> None:
        os.sched_setaffinity(0, _cpus_of(number))
        sides[number](Port(memory, number), deadline=deadline)

    children: list[int] = []
    try:
        children.extend(fork_child(partial(take_part, number)) for number in (0, 1))
        for child in children:
            ending = os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
            if not ending or ending.si_status:
                raise IncompleteError(_KILLED)
    finally:
        end_children(children)
    return memoryview(memory)


def run_portably(sides: Sequence[Side], words: int) -> memoryview:
    import psutil

    with ExitStack() as cleanup:
        cleanup.callback(stop_tracker)
        block, links = Block(8 * words), []
        cleanup.callback(block.unlink)
        try:
            for number, side in enumerate(sides):
                process, link = start_python(__name__, number, detached=True)
                cleanup.callback(process.wait)
                cleanup.callback(process.kill)
                links.append(cleanup.enter_context(link))
                if cpus := _cpus_of(number):
                    psutil.Process(process.pid).cpu_affinity(cpus)
                link.send((side, block.address))
                link.recv()
            block.unlink()
            deadline = clock() + _NANOSECONDS
            for link in links:
                link.send(deadline)
            for link in links:
                link.recv()
        except (EOFError, ConnectionError, psutil.NoSuchProcess):
            raise IncompleteError(_KILLED) from None
    return block.memory


def main(doctor: Link, number: int) -> None:
    """One side, in its fresh interpreter."""
    with suppress(EOFError, ConnectionError, FileNotFoundError):  # the doctor has ended
        side, address = doctor.recv()
        port = Port(attach(address), number)
        doctor.send("attached")
        side(port, deadline=doctor.recv())
        doctor.send("done")


def _cpus_of(number: int) -> list[int]:
    """The first CPU and the last, which are the least likely to be threads of one core."""
    cpus = pinnable_cpus()
    return cpus[-1:] if number else cpus[:1]
