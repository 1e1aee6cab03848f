"""Blocks the processes that wait, wakes them, and settles a run in which nobody can step.

A process that waits (waiting.py) is *blocked* until a word that it reads changes: no scheduler can pick it.
On a machine (cores.py) a spin costs time, so there it is blocked only while nobody could tell.
"""

from functools import partial

from shmcons.sim.process import Killed, Process, Stuck
from shmcons.sim.scheduler import EVENT
from shmcons.sim.state import RunState
from shmcons.sim.turns import Turns
from shmcons.sim.waiting import Waiter
from shmcons.traces.attempts import Hung


class Blockable(Process):
    waiter: Waiter


class Blocking:
    def __init__(self, state: RunState, turns: Turns) -> None:
        self.state, self.turns = state, turns
        self.blocked: dict[int, Blockable] = {}
        self.spinners: set[int] = set()
        """On a machine: the seats that have made a lap in vain since memory last changed."""

    def sleep(self, process: Blockable) -> None:
        """Until a word that its lap read has changed, or nobody else can step."""
        if process.waiter.is_outdated():
            process.waiter.moved_on()
        elif self.must_spin(process):
            self.spin_on(process)
        else:
            self.block(process)
        if process.end is not None:
            if process.end is Stuck:
                self.state.note(process.seat, "stuck", 0, 0)
            process.last_step, self.turns.is_granted = 0, False
            raise process.end

    def must_spin(self, process: Blockable) -> bool:
        """On a machine, a lap that misses delays others. It is made again, unless all of them wait too."""
        if self.state.cores is None:
            return False
        self.spinners.add(process.seat)
        return not self.all_spin() and not self.state.cores.only_hits(process.seat, process.waiter.steps)

    def all_spin(self) -> bool:
        runnable = self.state.runnable
        return len(self.spinners) >= len(runnable) and self.spinners.issuperset(runnable)

    def spin_on(self, process: Blockable) -> None:
        if not process.waiter.is_trying and not process.entrant.fault:
            process.last_step += process.waiter.quiet_steps  # waiting is not hanging
        process.waiter.moved_on()

    def block(self, process: Blockable) -> None:
        seat, addresses = process.seat, process.waiter.words
        self.blocked[seat] = process
        for address in addresses:
            self.state.memory.on_write.setdefault(address, {})[seat] = partial(self.wake_if_outdated, process)
        if self.state.cores is not None:
            # Once all spin, they would only rouse each other for ever.
            cached = () if self.all_spin() else addresses
            self.state.cores.sleep_on(seat, cached, partial(self.wake_to_spin, process))
        self.turns.suspend(seat)

    def wake_to_spin(self, process: Blockable) -> None:
        self.spin_on(process)
        self.wake(process)

    def wake_if_outdated(self, process: Blockable) -> None:
        if process.waiter.is_outdated():
            process.waiter.moved_on()
            self.wake(process)

    def wake(self, process: Blockable) -> None:
        seat, waiter = process.seat, process.waiter
        del self.blocked[seat]
        for address in waiter.words:
            del self.state.memory.on_write[address][seat]
        kind, address = waiter.steps[0] if waiter.steps else (EVENT, 0)
        self.state.wake(seat, kind, address)

    def break_stalemate(self) -> None:
        """Nobody can step. Unless a store lands, a fault strikes or a plain loop ends, it is a deadlock."""
        if self.state.memory.buffered:
            self.state.memory.land(self.state.memory.buffered[0])
            return
        victims, looping, futile_steps = [], [], 0
        for process in self.blocked.values():
            waiter = process.waiter
            if process.entrant.fault and (waiter.is_trying or waiter.seems_to_spin):
                victims.append(process)
            elif not waiter.is_trying:
                looping.append(process)
                futile_steps += waiter.quiet_steps if waiter.seems_to_spin else 0
        if victims:
            self.release(victims[:1], Killed)
        elif not looping:
            self.release(list(self.blocked.values()), Stuck)
        elif futile_steps < self.state.setup.algorithm.max_steps:
            self.release(looping, None)
        else:
            self.release(looping, Hung)

    def release(self, processes: list[Blockable], end: type[BaseException] | None) -> None:
        for process in processes:
            process.end = end
            self.wake(process)
