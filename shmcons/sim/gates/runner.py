"""Runs gates in front of a plain schedule, to which a held process looks like one that is blocked.

The first gate that stops a process holds it. When all are held, the last gate that will gives way.
This is compiled, and calls a gate only for the steps that it watches for.
"""

from array import array
from bisect import bisect_left, insort
from collections import deque
from dataclasses import replace
from typing import Any

from shmcons.sim.gates.public import Public
from shmcons.sim.pickers import Picker
from shmcons.sim.scheduler import ATOMIC, LOAD, STORE


class GateRunner(Picker):
    def __init__(self, scheduler: Any) -> None:
        Picker.__init__(self, scheduler)
        view, base = scheduler.view, scheduler.base
        procs, words = len(view.kind), view.regions[-1].stop if view.regions else 0
        self.sees_addresses = True
        self.scheduler, self.base, self.address = scheduler, base, view.address
        self.public, self.watched = Public(procs, words), bytearray(words)
        self.script: deque[int] = deque()  # where gates put the seats that they release
        self.steps: deque[int] = deque()  # the same, once counted in `owed`
        self.owed, self.owing = array("q", [0]) * procs, 0  # steps, by seat and in all
        self.gates: list[Any] = []
        self.excuses: dict[Any, str] = {}
        for gate in scheduler.gates:
            self.open(gate)
        self.shown_kind, self.shown_runnable = list(view.kind), list(view.runnable)
        base.view = replace(view, runnable=self.shown_runnable, kind=self.shown_kind)
        base.start()
        self.base_picker: Picker | None = getattr(base, "picker", None)
        self.unseen = list(view.runnable)  # seats whose pending steps the gates have yet to see
        self.last = -1
        self.warn()

    def open(self, gate: Any) -> None:
        gate.attach(self.scheduler.view, self.public, self.script, self.watched)
        try:
            gate.start()
        except ValueError as error:
            self.excuses[gate] = str(error)
        else:
            self.excuses[gate] = "no process came to it"
            self.gates.append(gate)

    def warn(self) -> None:
        idle = [f"{gate.name} could not act: {excuse}" for gate, excuse in self.excuses.items()]
        self.scheduler.warning = "; ".join(filter(None, [*idle, self.base.warning])) or None

    def wake(self, seat: int) -> None:
        if seat != self.last and seat not in self.unseen:
            self.unseen.append(seat)

    def pick(self) -> int:
        if self.last >= 0:
            self.place(self.last)
        while self.unseen:
            self.place(self.unseen.pop(0))
        seat = self.choose()
        kind = self.kind[seat]
        if kind is LOAD or kind is STORE or kind is ATOMIC:
            self.public.record(seat, self.address[seat], kind is not LOAD)
        self.last = seat
        return seat

    def choose(self) -> int:
        while self.owing or not self.shown_runnable:
            if not self.owing:
                self.make_way()
            seat = self.steps.popleft()
            self.owed[seat] -= 1
            self.owing -= 1
            if self.kind[seat] is not None:
                return seat
        return int(self.base.pick()) if self.base_picker is None else self.base_picker.pick()

    def make_way(self) -> int:
        for gate in reversed(self.gates):
            gate.give_way()
            self.take_script()
            if self.owing:
                return 0
        raise ValueError("every process is held, and no gate's give_way released any")

    def take_script(self) -> int:
        while self.script:
            seat = self.script.popleft()
            self.steps.append(seat)
            self.owed[seat] += 1
            self.owing += 1
            self.show(seat, None)
        return 0

    def place(self, seat: int) -> int:
        """Hold the seat at a gate, or show it to the plain schedule."""
        kind = self.kind[seat]
        if self.owed[seat]:
            return 0
        if kind is None:
            for gate in self.gates:
                gate.ended(seat)
            self.take_script()
        elif kind is LOAD or kind is STORE or kind is ATOMIC:
            address = self.address[seat]
            access = self.public.kind_of(address, kind is not LOAD)
            if self.watched[address] & access and (self.is_stopped(seat, address, access) or self.owed[seat]):
                kind = None
        return self.show(seat, kind)

    def is_stopped(self, seat: int, address: int, access: int) -> int:
        for gate in self.gates:
            if gate.watched[address] & access:
                stopped = gate.stops(seat, address)
                self.take_script()
                if self.owed[seat]:
                    return False
                if stopped:
                    gate.hold(seat, address)
                    if self.excuses.pop(gate, None):
                        self.warn()
                    return True
        return False

    def show(self, seat: int, kind: str | None) -> int:
        was = self.shown_kind[seat]
        if kind is not was:
            self.shown_kind[seat] = kind
            if kind is None:
                del self.shown_runnable[bisect_left(self.shown_runnable, seat)]
            elif was is None:
                insort(self.shown_runnable, seat)
                self.base.wake(seat)
        return 0
