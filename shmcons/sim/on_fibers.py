# cython: boundscheck=False, wraparound=False, initializedcheck=False
"""Runs a compiled protocol's processes, each on a fiber that hands every access to one loop."""

from typing import Any

from shmcons.sim.fiber import Fiber
from shmcons.sim.process import Killed, Process
from shmcons.sim.scheduler import FENCE, LOAD, STORE
from shmcons.sim.spare_stacks import borrow_stacks, return_stacks
from shmcons.sim.state import RunState
from shmcons.traces.attempts import Entrant, Hung

LOADING, STORING, FENCING, ENDED = range(4)  # a fiber's requests


class FiberProcess(Process):
    fiber: Fiber


class OnFibers:
    def __init__(self, state: RunState) -> None:
        self.state = state
        self.memory = self.state.memory
        self.stacks = borrow_stacks(state.setup.procs)
        self.processes: list[Process] = []
        self.seated: list[Any] = [None] * state.setup.procs  # each seat's present process

    def run(self) -> list[Process]:
        """It is all one loop, since a return between two switches costs more than the rest of a step."""
        for entrant in self.state.entrants[: self.state.setup.procs]:
            self.seat(entrant)
        self.state.start_scheduler()
        while self.state.runnable:
            process = self.seated[self.state.choose()]
            fiber = process.fiber
            if fiber.request == LOADING:
                process.count(fiber.address, 0)
                fiber.word = self.memory.load(process.seat, fiber.address)
            elif fiber.request == STORING:
                process.count(fiber.address, 1)
                self.memory.store(process.seat, fiber.address, fiber.word)
            else:
                self.memory.flush(process.seat)
            fiber.resume()
            self.post(process)
        return_stacks(self.stacks)
        return self.processes

    def seat(self, entrant: Entrant) -> None:
        """Start a process, and run it up to its first step."""
        process = self.seated[entrant.seat] = FiberProcess(self.state, entrant)
        words, has_buffers = self.memory.words.size, self.memory.capacity > 0
        process.fiber = Fiber(self.stacks, self.state.setup.compiled, words, entrant, has_buffers)
        self.processes.append(process)
        process.fiber.resume()
        self.post(process)

    def post(self, process: FiberProcess) -> int:
        """Show the scheduler a fiber's new request, unless its process ends here."""
        state, fiber, seat = self.state, process.fiber, process.seat
        while fiber.request == FENCING and not self.memory.is_buffering(seat):
            fiber.resume()
        if fiber.request == FENCING:
            state.show_step(seat, FENCE, self.memory.last_buffered(seat))
        elif fiber.request == ENDED or process.steps >= process.last_step:
            self.retire(process)
        else:  # as show_step, without the stores that this scheduler would not look at
            kind = LOAD if fiber.request == LOADING else STORE
            if state.kind[seat] is not kind:
                state.kind[seat] = kind
            if state.shows_addresses:
                state.address[seat] = fiber.address
            elif state.cores is not None:
                state.cores.address[seat] = fiber.address
            if state.shows_addresses and fiber.request == STORING:
                bits = fiber.word
                state.word[seat] = bits
        return 0

    def retire(self, process: FiberProcess) -> None:
        fiber = process.fiber
        returned = fiber.request == ENDED and fiber.error is None
        if fiber.request != ENDED:
            process.end = Killed if process.entrant.fault else Hung
        process.fell_back = fiber.fell_back
        fiber.close()
        process.conclude(returned, fiber.word if returned else None, fiber.error)
        if (successor := process.successor()) is None:
            self.state.vacate(process.seat)
        else:
            self.seat(successor)
