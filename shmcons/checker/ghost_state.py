"""Ghost state: the part of a state that no process can see, kept only to judge properties."""

from collections.abc import Hashable
from typing import NamedTuple

from shmcons.algorithms.events import KILLED
from shmcons.algorithms.property_monitor import MonitorState, PropertyMonitor

Events = tuple[tuple[str, Hashable], ...]


class Past(NamedTuple):
    """What a judge is told of the past."""

    earlier: frozenset[Hashable] = frozenset()
    """What holders returned before a successor took their seat."""
    inputs: frozenset[Hashable] = frozenset()


class GhostUpdate(NamedTuple):
    """What one move does to the ghost state."""

    seat: int
    events: Events = ()
    kills: int = 0
    restarts: int = 0
    """Either fault comes before the events, and ends the seat's holder."""
    result: Hashable = None
    """Of the holder that a restart replaces."""
    input: Hashable = None
    """Of the holder that starts."""


class GhostState(NamedTuple):
    kills: int
    restarts: float
    """Those that are left."""
    past: Past
    monitored: MonitorState

    def after(self, update: GhostUpdate, monitor: PropertyMonitor) -> "GhostState | None":
        """None if it needs a fault, and none is left."""
        if update.kills > self.kills or update.restarts > self.restarts:
            return None
        monitored = self.monitored
        if update.kills or update.restarts:
            monitored = monitor.after(monitored, update.seat, KILLED, None)
        for kind, detail in update.events:
            monitored = monitor.after(monitored, update.seat, kind, detail)
        earlier, inputs = self.past
        past = Past(earlier | ({update.result} - {None}), inputs | ({update.input} - {None}))
        return GhostState(self.kills - update.kills, self.restarts - update.restarts, past, monitored)
