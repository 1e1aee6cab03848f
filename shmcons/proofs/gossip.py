"""The parts of gossip that its safety rests on.

Rumours keep validity. A leaf is an adopt-commit object, and so is a node whose children are. Rounds of
those two agree with each other and with the race.
"""

from array import array
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from typing import Any

from shmcons.algorithms.agreement import find_disagreement
from shmcons.algorithms.base import Judged, Sometimes
from shmcons.algorithms.port import AlgorithmPort
from shmcons.catalogue.binary_words import describe_word
from shmcons.checker.graph import call
from shmcons.checker.relay import RelayProposer
from shmcons.checker.system import Role, Standing, System
from shmcons.proofs.rivals import before_the_race
from shmcons.proofs.scenario import ANY, EACH_BIT_WINS, Scenario, has_returned, wins_a_contest
from shmcons.protocols.binary.cells import EMPTY, span_of
from shmcons.protocols.binary.gossip.protocol import Gossip
from shmcons.protocols.binary.gossip.quorum_tree import QuorumTree
from shmcons.protocols.binary.gossip.rumours import Rumours
from shmcons.protocols.binary.gossip.tuning import TUNING
from shmcons.registers.layout import Layout
from shmcons.registers.port import Port


def adopt_commit(values: int, earlier: frozenset[int], standing: Standing) -> str | None:
    """`earlier` is what callers brought before the search began."""
    verdicts = [divmod(each, span_of(values)) for each in standing.returned if isinstance(each, int)]
    given, brought = {value for _, value in verdicts}, standing.inputs | earlier
    commits = [committed for committed, _ in verdicts]
    for together in [given] if any(commits) else [{value} for value in given]:
        if reason := find_disagreement(together, brought):
            return reason
    if len(brought) == 1 and not all(commits):
        return "convergence is broken: all proposed one value, and it was not committed"
    return None


def leaf(procs: int, values: int = 2, restarts: float = ANY) -> Scenario:
    layout = Layout()
    tree = QuorumTree(layout, _constants(tiers=0, arity=2, values=values))

    def propose(port: Port, value: int) -> int:
        return tree.verdict(port, 0, 0, value)

    roles = [Role(call(propose, value), f"proposes {value}", value) for value in range(values)]
    system = System([roles] * procs, (0,) * layout.words, restarts=restarts)
    sometimes = {**_commits(range(values), values), "two values are adopted": has_returned(0, 1)}
    judge = partial(adopt_commit, values, frozenset())
    return Scenario(system, layout.regions, judge, sometimes, partial(describe_word, values=values))


def quorum(procs: int, tiers: int, leaves: str, restarts: float = 0, three: str = "") -> Scenario:
    """`leaves` has a dot for each fresh leaf, and a value for one that an earlier caller has committed.

    It is on a bit, unless `three` gives one of three values for each seat, and then one for successors.

    The root's loop is taken a pass at a time, as its whole histories are too many. Lower nodes run whole.
    """
    layout, values = Layout(), 3 if three else 2
    tree = QuorumTree(layout, _constants(tiers=tiers, arity=round(len(leaves) ** (1 / tiers)), values=values))
    words = array("Q", [0] * layout.words)
    earlier = {node: int(state) for node, state in enumerate(leaves) if state != "."}
    for node, value in earlier.items():
        tree.verdict(Port(words), 0, node, value)

    def look(port: Port, tally: int, value: int) -> Hashable:
        return then(help, tree.look(port, tiers - 1, 0, tally), value)

    def help(port: Port, tally: int, value: int) -> Hashable:
        return then(look, tree.help(port, tiers - 1, 0, tally, value), value)

    def then(step: Callable[..., Hashable], tally: int, value: int) -> Hashable:
        return call(step, tally, value) if tree.is_short(tally) else tree.judge(tally)

    roles = [Role(call(look, 0, value), f"proposes {value}", value) for value in range(values)]
    *seats, heirs = [roles[:1], roles[1:], *[roles] * (procs - 1)]  # seats are alike: these are all contests
    if three:
        *seats, heirs = ([roles[int(value)]] for value in three)
    system = System(seats, tuple(words), restarts=restarts, heirs=[heirs] * procs)
    winners = [
        each for each in range(values) if leaves.count(".") + leaves.count(str(each)) >= tree.quorum**tiers
    ]
    judge = partial(adopt_commit, values, frozenset(earlier.values()))
    return Scenario(
        system, layout.regions, judge, _commits(winners, values), partial(describe_word, values=values)
    )


def rumours(procs: int, levels: int, cells: int, priorities: int) -> Scenario:
    """A call makes one visit to any level, or listens at the top. The search chooses the walk."""
    layout = Layout()
    mill = Rumours(layout, _constants(levels=levels, cells=cells, priorities=priorities))

    def visit(port: Port, level: int, bit: int) -> None:
        mill.visit(port, 0, level, bit)

    def listen(port: Port) -> int | None:
        rumour = mill.listen(port, 0)
        return None if rumour == EMPTY else rumour & 1

    def judge(standing: Standing) -> str | None:
        heard = standing.returned | {word & 1 for word in standing.words if word != EMPTY}
        return None if heard <= standing.inputs else "validity is broken: a rumour bears nobody's bit"

    roles = [
        *(Role(call(visit, 0, bit), f"starts a rumour of {bit}", bit) for bit in (0, 1)),
        *(Role(call(visit, level, 0), f"visits level {level}") for level in range(1, levels)),
        Role(listen, "listens"),
    ]
    system = System([roles] * procs, (0,) * layout.words, restarts=ANY)
    return Scenario(system, layout.regions, judge, EACH_BIT_WINS)


def hand_over(procs: int, rounds: int, restarts: float, race_rounds: int = 0) -> Scenario:
    """The whole protocol, with one rumour in each round and one leaf."""
    constants = _constants(rounds=rounds, tiers=0, arity=2)
    return before_the_race(
        procs, restarts, race_rounds, lambda layout, race: Gossip(layout, constants, lambda ending: race)
    )


class ManyValues(Judged):
    """The whole protocol on a few values, with one rumour in each round and one leaf.

    Each race is one compare-and-swap, which is all that consensus on a bit promises.
    """

    atomics, folded = True, True

    def __init__(self, procs: int, layout: Layout, rounds: int, values: int = 3) -> None:
        self.values = values
        self.constants = _constants(rounds=rounds, tiers=0, arity=2, values=values)
        self.lay_out(layout, None)
        last_race = layout.words - 1
        self.sometimes = {
            **{f"{value} wins a contest": wins_a_contest(value) for value in range(values)},
            "the last race is run": lambda standing: standing.words[last_race],
        }

    def lay_out(self, layout: Layout, port: Any) -> Gossip:
        def lay_out_race(ending: str) -> RelayProposer:
            word = layout.add("RACE" + ending).start
            return RelayProposer(
                lambda raw, bit, seat: (port.compare_and_swap(word, 0, 1 + bit) or 1 + bit) - 1
            )

        return Gossip(layout, self.constants, lay_out_race)

    def inputs(self, seat: int, successor: bool) -> Sequence[int]:
        return range(self.values)

    def process(self, port: AlgorithmPort, seat: int) -> int:
        return self.lay_out(Layout(), port).propose(port.raw, port.input, seat)

    def judge(self, standing: Standing) -> str | None:
        return find_disagreement(standing.returned, standing.inputs)

    def describe_word(self, region: str, word: int) -> str | None:
        return describe_word(region, word, self.values)


def _constants(**sizes: int) -> dict[str, int]:
    least = {name: max(constant.least, 1) for name, constant in TUNING.constants.items()}
    return {**least, **{f"gossip_{name}": size for name, size in sizes.items()}}


def _commits(winners: Iterable[int], values: int) -> Sometimes:
    return {
        f"one adopts {value} and another commits it": has_returned(value, span_of(values) + value)
        for value in winners
    }
