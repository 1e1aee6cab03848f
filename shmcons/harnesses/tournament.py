"""The parts of tournament that its safety rests on.

The matches leave at most one champion. If the groups are found clear, all who give up find its value. The
whole then agrees, in front of any consensus protocol, and in front of gossip itself.

A try that fails only loads, so a run needs at most one try at each match. Each call therefore draws its
patience, from 0 to the number of its matches, and that covers every patience there is.
"""

from collections.abc import Hashable, Sequence
from typing import Any

from shmcons.algorithms.agreement import find_disagreement
from shmcons.algorithms.base import Standing
from shmcons.algorithms.port import AlgorithmPort
from shmcons.harnesses.common import Part, has_returned, wins_a_contest
from shmcons.harnesses.gossip import one_compare_and_swap, smallest_gossip
from shmcons.protocols.binary.tournament.matches import Matches
from shmcons.protocols.binary.tournament.notices import Notices
from shmcons.protocols.binary.tournament.protocol import Tournament
from shmcons.protocols.binary.tournament.words import UNSETTLED, WON
from shmcons.registers.layout import Layout
from shmcons.registers.port import Proposer

_CLEAR = "every group is clear"


class Champions(Part):
    """A champion returns its seat and its input, which tells a seat's first holder from its successors."""

    def __init__(self, procs: int, layout: Layout) -> None:
        self.matches = Matches(procs, layout, self.values)
        self.sometimes = {f"seat {seat} is champion": has_returned((seat, 0)) for seat in range(procs)}

    def inputs(self, seat: int, successor: bool) -> Sequence[Hashable]:
        return [int(successor)]

    def describe_input(self, input: Hashable) -> str:
        return "takes over the seat" if input else "starts"

    def process(self, port: AlgorithmPort, seat: int) -> tuple[int, int] | None:
        place = self.matches.leaves + seat
        while place > 1:
            outcome = self.matches.enter(port.raw, place)
            if outcome == UNSETTLED:
                outcome = self.matches.try_again(port.raw, place)
            if outcome != WON:
                return None
            place >>= 1
        return seat, port.input

    def judge(self, standing: Standing) -> str | None:
        return "there are two champions" if len(standing.returned) > 1 else None


class Handshake(Part):
    """The first two seats announce a 1, each from its own end. The others give up with a 0, in any group."""

    def __init__(self, procs: int, layout: Layout, groups: int) -> None:
        self.notices = Notices(groups, layout, self.values, 1)
        self.sometimes = {
            "one gives up, and the groups are clear": has_returned(_CLEAR, 1),
            "one gives up before the value has come": has_returned(0),
        }

    def process(self, port: AlgorithmPort, seat: int) -> Hashable:
        if seat < 2:
            return _CLEAR if self.notices.announce(port.raw, 1, seat) else None
        group = port.below(self.notices.groups)
        return _CLEAR if self.notices.decision(port.raw, group) else self.notices.contest(port.raw, 0, group)

    def judge(self, standing: Standing) -> str | None:
        if {_CLEAR, 0} <= standing.returned:
            return "agreement is broken: 1 was decided at once, and the slow path starts with 0"
        return None


class WholeTournament(Part):
    """The slow path is one compare-and-swap; or with `rounds`, gossip of that many rounds.

    To make a search smaller, `proposals` fixes a digit for each seat and then one for successors, and
    `patiences` a digit for each seat.
    """

    atomics = True

    def __init__(
        self,
        procs: int,
        layout: Layout,
        group: int,
        rounds: int = 0,
        values: int = 2,
        proposals: str = "",
        patiences: str = "",
    ) -> None:
        self.procs, self.group, self.rounds, self.values = procs, group, rounds, values
        self.proposals, self.patiences = proposals, patiences
        self.minimised = not rounds  # gossip's histories are too many to unfold
        self.lay_out(layout, None, 0)
        slow = range(layout.regions[1].stop, layout.words)
        self.sometimes = {
            **{f"{value} wins a contest": wins_a_contest(value) for value in (0, 1)},
            "a value is decided without the slow path": lambda standing: (
                standing.returned and not any(standing.words[address] for address in slow)
            ),
            "the slow path runs to its end": lambda standing: standing.words[slow[-1]],
        }

    def lay_out(self, layout: Layout, port: Any, patience: int) -> Tournament:
        def lay_out_slow_path() -> Proposer:
            if self.rounds:
                return smallest_gossip(layout, port, self.rounds, self.values)
            return one_compare_and_swap(layout, port, "SLOW")

        constants = {"tournament_patience": patience, "tournament_group": self.group}
        return Tournament(self.procs, layout, {**constants, "gossip_values": self.values}, lay_out_slow_path)

    def inputs(self, seat: int, successor: bool) -> Sequence[int]:
        return [int(self.proposals[-1 if successor else seat])] if self.proposals else range(self.values)

    def process(self, port: AlgorithmPort, seat: int) -> int:
        matches = (self.procs + seat).bit_length() - 1
        patience = int(self.patiences[seat]) if self.patiences else port.below(matches + 1)
        return self.lay_out(Layout(), port, patience).propose(port.raw, port.input, seat)

    def judge(self, standing: Standing) -> str | None:
        return find_disagreement(standing.returned, standing.inputs)
