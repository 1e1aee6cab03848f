"""What the members of one monitor have in common, and where its words lie. See docs/formats.md."""

from shmcons.arguments import whole
from shmcons.protocols.timeliness.board import Board, Scoring
from shmcons.protocols.timeliness.links import Link
from shmcons.protocols.timeliness.memory import Registers
from shmcons.protocols.timeliness.present import Present
from shmcons.registers.layout import Layout

MAX_PROCS = 64
"""Every member beats to every other, so memory and total work grow as the square of this."""

LINK_SLOTS = 64


class MonitorPlan:
    def __init__(
        self,
        procs: int,
        delta: int,
        period: int,
        *,
        gamma: int | None = None,
        lazy: bool = False,
        count: bool = False,
        predicates: int = 0,
        link_slots: int = LINK_SLOTS,
        log_words: int = 0,
    ) -> None:
        """`period` is the paper's K. A `gamma` (Γ) means that the members share no clock."""
        self.procs = whole("procs", procs, 1, MAX_PROCS)
        self.delta, self.period, self.gamma, self.lazy = delta, period, gamma, lazy
        self.scoring: Scoring = "count" if count else "time" if gamma is None else "order"
        self._link = Link(0, link_slots, 0 if gamma is None else procs)
        self.log_words = log_words

        layout = Layout()
        self.scores = layout.add("score", procs + predicates, procs)
        self.clocks = layout.add("clock", procs)
        self.pings = layout.add("ping", procs)
        self.links = layout.add("link", procs, procs, self._link.words)
        self.ends = layout.add("end", procs)
        self.cursors = layout.add("cursor", procs, procs)
        self.logs = layout.add("log", procs, log_words)
        self.words = layout.words
        self._link_words = self._link.words

    def link(self, sender: int, receiver: int) -> Link:
        start = self.links.start + (sender * self.procs + receiver) * self._link_words
        return Link(start, self._link.capacity, self._link.width)

    def board(self, port: Registers, present: Present | None = None) -> Board:
        return Board(
            port, self.scores.start, range(self.clocks.start, self.clocks.stop), self.scoring, present
        )
