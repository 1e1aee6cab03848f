"""The part of a state that is neither a process nor the memory: what has happened, as far as it matters."""

from collections.abc import Hashable
from typing import NamedTuple

from shmcons.algorithms.events import KILLED
from shmcons.algorithms.watch import Watch, Watcher

Events = tuple[tuple[str, Hashable], ...]


class Story(NamedTuple):
    """What a judge is told of the past."""

    earlier: frozenset[Hashable] = frozenset()
    """What holders returned before a successor took their seat."""
    inputs: frozenset[Hashable] = frozenset()


class News(NamedTuple):
    """What one move does to the ledger."""

    seat: int
    events: Events = ()
    kills: int = 0
    restarts: int = 0
    """Either fault comes before the events, and ends the seat's holder."""
    result: Hashable = None
    """Of the holder that a restart replaces."""
    input: Hashable = None
    """Of the holder that starts."""


class Ledger(NamedTuple):
    kills: int
    restarts: float
    """Those that are left."""
    story: Story
    watch: Watch

    def after(self, news: News, watcher: Watcher) -> "Ledger | None":
        """None if it needs a fault, and none is left."""
        if news.kills > self.kills or news.restarts > self.restarts:
            return None
        watch = self.watch
        if news.kills or news.restarts:
            watch = watcher.after(watch, news.seat, KILLED, None)
        for kind, detail in news.events:
            watch = watcher.after(watch, news.seat, kind, detail)
        earlier, inputs = self.story
        story = Story(earlier | ({news.result} - {None}), inputs | ({news.input} - {None}))
        return Ledger(self.kills - news.kills, self.restarts - news.restarts, story, watch)
