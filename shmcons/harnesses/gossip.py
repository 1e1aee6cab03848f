"""The parts of gossip that its safety rests on.

Rumours keep validity. A leaf is an adopt-commit object, and so is a node whose children are. Rounds of
those two agree with each other and with the race.
"""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from shmcons.algorithms.agreement import find_disagreement
from shmcons.algorithms.base import Sometimes, Standing
from shmcons.algorithms.port import AlgorithmPort
from shmcons.checker.callbacks import CallbackProposer
from shmcons.harnesses.common import EACH_BIT_WINS, Part, beforehand, has_returned, wins_a_contest
from shmcons.harnesses.rivals import Rounds
from shmcons.protocols.binary.cells import EMPTY, span_of
from shmcons.protocols.binary.gossip.protocol import Gossip
from shmcons.protocols.binary.gossip.quorum_tree import QuorumTree
from shmcons.protocols.binary.gossip.rumours import Rumours
from shmcons.protocols.binary.gossip.tuning import TUNING
from shmcons.registers.layout import Layout


class AdoptsOrCommits(Part):
    earlier: frozenset[int] = frozenset()
    """What callers brought before the search began."""

    def judge(self, standing: Standing) -> str | None:
        verdicts = [divmod(each, span_of(self.values)) for each in standing.returned if isinstance(each, int)]
        given, brought = {value for _, value in verdicts}, standing.inputs | self.earlier
        commits = [committed for committed, _ in verdicts]
        for together in [given] if any(commits) else [{value} for value in given]:
            if reason := find_disagreement(together, brought):
                return reason
        if len(brought) == 1 and not all(commits):
            return "convergence is broken: all proposed one value, and it was not committed"
        return None


class OneLeaf(AdoptsOrCommits):
    def __init__(self, procs: int, layout: Layout, values: int = 2) -> None:
        self.values, self.tree = values, QuorumTree(layout, _constants(tiers=0, arity=2, values=values))
        self.sometimes = {**_commits(range(values), values), "two values are adopted": has_returned(0, 1)}

    def inputs(self, seat: int, successor: bool) -> Sequence[int]:
        return range(self.values)

    def process(self, port: AlgorithmPort, seat: int) -> int:
        return self.tree.verdict(port.raw, 0, 0, port.input)


class Quorum(AdoptsOrCommits):
    """`leaves` has a dot for each fresh leaf, and a value for one that an earlier caller has committed.

    It is on a bit, unless `three` gives one of three values for each seat, and then one for successors.
    """

    def __init__(self, procs: int, layout: Layout, tiers: int, leaves: str, three: str = "") -> None:
        self.values, self.three = 3 if three else 2, three
        arity = round(len(leaves) ** (1 / tiers))
        self.tree = tree = QuorumTree(layout, _constants(tiers=tiers, arity=arity, values=self.values))
        committed = {node: int(state) for node, state in enumerate(leaves) if state != "."}
        with beforehand(layout) as port:
            for node, value in committed.items():
                tree.verdict(port, 0, node, value)
        self.earlier = frozenset(committed.values())
        backers = {value: leaves.count(".") + leaves.count(str(value)) for value in range(self.values)}
        self.sometimes = _commits(
            [each for each in backers if backers[each] >= tree.quorum**tiers], self.values
        )

    def inputs(self, seat: int, successor: bool) -> Sequence[int]:
        if self.three:
            return [int(self.three[-1 if successor else seat])]
        return (0, 1) if successor or seat > 1 else [seat]  # seats are alike, so these are all the contests

    def process(self, port: AlgorithmPort, seat: int) -> int:
        """The root's loop is in Python, where the checker can see that a pass leaves only its tally."""
        tree, raw, value, tally = self.tree, port.raw, port.input, 0
        while tree.is_short(tally):
            tally = tree.look(raw, tree.tiers - 1, 0, tally)
            if tree.is_short(tally):
                tally = tree.help(raw, tree.tiers - 1, 0, tally, value)
        return tree.judge(tally)


class RumourMill(Part):
    """A call starts a rumour of its bit. With none, it visits any higher level, or listens at the top."""

    sometimes = EACH_BIT_WINS

    def __init__(self, procs: int, layout: Layout, levels: int, cells: int, priorities: int) -> None:
        self.levels = levels
        self.rumours = Rumours(layout, _constants(levels=levels, cells=cells, priorities=priorities))
        self.origin = self.rumours.origin_of(0)

    def inputs(self, seat: int, successor: bool) -> Sequence[Hashable]:
        return 0, 1, None

    def process(self, port: AlgorithmPort, seat: int) -> int | None:
        if port.input is not None:
            self.rumours.visit(port.raw, self.origin, 0, port.input)
        elif level := port.below(self.levels):
            self.rumours.visit(port.raw, self.origin, level, 0)
        elif (rumour := self.rumours.listen(port.raw, self.origin)) != EMPTY:
            return rumour & 1
        return None

    def judge(self, standing: Standing) -> str | None:
        heard = standing.returned | {word & 1 for word in standing.words if word != EMPTY}
        return None if heard <= standing.inputs else "validity is broken: a rumour bears nobody's bit"


class GossipRounds(Rounds):
    """The whole protocol, with one rumour in each round and one leaf."""

    def __init__(self, procs: int, layout: Layout, rounds: int, race_rounds: int = 0) -> None:
        super().__init__(procs, layout, race_rounds)
        self.minimised = rounds < 2  # the histories of several rounds are too many to unfold
        self.protocol = Gossip(
            layout, _constants(rounds=rounds, tiers=0, arity=2), lambda ending: self.backup
        )


class ManyValues(Part):
    """The whole protocol on a few values."""

    atomics = True

    def __init__(self, procs: int, layout: Layout, rounds: int, values: int = 3) -> None:
        self.rounds, self.values, self.minimised = rounds, values, rounds == 0
        smallest_gossip(layout, None, rounds, values)
        last_race = layout.words - 1
        self.sometimes = {
            **{f"{value} wins a contest": wins_a_contest(value) for value in range(values)},
            "the last race is run": lambda standing: standing.words[last_race],
        }

    def inputs(self, seat: int, successor: bool) -> Sequence[int]:
        return range(self.values)

    def process(self, port: AlgorithmPort, seat: int) -> int:
        return smallest_gossip(Layout(), port, self.rounds, self.values).propose(port.raw, port.input, seat)

    def judge(self, standing: Standing) -> str | None:
        return find_disagreement(standing.returned, standing.inputs)


def smallest_gossip(layout: Layout, port: Any, rounds: int, values: int) -> Gossip:
    """With one rumour in each round and one leaf. Each race is one compare-and-swap, through `port`."""
    constants = _constants(rounds=rounds, tiers=0, arity=2, values=values)
    return Gossip(layout, constants, lambda ending: one_compare_and_swap(layout, port, "RACE" + ending))


def one_compare_and_swap(layout: Layout, port: Any, name: str) -> CallbackProposer:
    """It can stand for any consensus protocol, since it does all that one promises and no more."""
    word = layout.add(name).start
    return CallbackProposer(
        lambda raw, value, seat: (port.compare_and_swap(word, 0, 1 + value) or 1 + value) - 1
    )


def _constants(**sizes: int) -> dict[str, int]:
    least = {name: max(constant.least, 1) for name, constant in TUNING.constants.items()}
    return {**least, **{f"gossip_{name}": size for name, size in sizes.items()}}


def _commits(winners: Iterable[int], values: int) -> Sometimes:
    return {
        f"one adopts {value} and another commits it": has_returned(value, span_of(values) + value)
        for value in winners
    }
