"""Passes control among greenlets, one for each seat, as the scheduler picks.

A process asks the scheduler itself and switches straight to the chosen one. So a step costs one switch, or
none if the same process is chosen again.
"""

from collections.abc import Callable

from shmcons.sim.state import RunState


class Turns:
    def __init__(self, state: RunState) -> None:
        self.state = state
        self.resume: list[Callable[[], object]] = []
        """By seat: what switches to its greenlet."""
        self.is_scheduling = False
        """False while the processes run up to their first steps, and once the run is over."""
        self.is_granted = False
        """The process that runs was picked while it was blocked, for the step that it will ask for."""

    def await_turn(self, seat: int, kind: str, address: int) -> None:
        if self.is_granted:
            self.is_granted = False
            return
        self.state.show_step(seat, kind, address)
        if not self.is_scheduling:
            self.state.main.switch()
            return
        try:
            chosen = self.state.choose()
        except (Exception, SystemExit) as error:  # the scheduler's fault, not this process's
            self.state.abort(error)
            return
        if chosen != seat:
            self.resume[chosen]()

    def leave(self, seat: int) -> None:
        self.is_granted = False
        self.state.vacate(seat)

    def suspend(self, seat: int) -> None:
        """Returns once the seat has been woken and then picked."""
        self.leave(seat)
        self.state.main.switch()
        self.is_granted = True
