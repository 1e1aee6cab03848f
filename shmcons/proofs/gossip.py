"""The parts of gossip that its safety rests on.

Rumours keep validity. A leaf is an adopt-commit object, and so is a node whose children are. Rounds of
those two agree with each other and with the race.
"""

from array import array
from collections.abc import Callable, Hashable

from shmcons.algorithms.agreement import find_disagreement
from shmcons.algorithms.base import Sometimes
from shmcons.checker.graph import call
from shmcons.checker.system import Role, Snapshot, System
from shmcons.proofs.race import proposers
from shmcons.proofs.rivals import before_the_race
from shmcons.proofs.scenario import ANY, EACH_BIT_WINS, Scenario, has_returned
from shmcons.protocols.binary.cells import COMMITTED, EMPTY
from shmcons.protocols.binary.gossip.protocol import Gossip
from shmcons.protocols.binary.gossip.quorum_tree import QuorumTree
from shmcons.protocols.binary.gossip.rumours import Rumours
from shmcons.protocols.binary.gossip.tuning import TUNING
from shmcons.registers.layout import Layout
from shmcons.registers.port import Port


def adopt_commit(snapshot: Snapshot) -> str | None:
    verdicts = [verdict for verdict in snapshot.returned if isinstance(verdict, int)]
    bits, committed = {each & 1 for each in verdicts}, [each for each in verdicts if each & COMMITTED]
    for together in [bits] if committed else [{bit} for bit in bits]:  # with no commit, bits may differ
        if reason := find_disagreement(together, snapshot.inputs):
            return reason
    if len(snapshot.inputs) == 1 and len(committed) < len(verdicts):
        return "convergence is broken: all proposed one bit, and it was not committed"
    return None


def leaf(procs: int) -> Scenario:
    layout = Layout()
    tree = QuorumTree(layout, _constants(tiers=0, arity=2))
    seats = proposers(procs, lambda port, bit, seat: tree.verdict(port, 0, 0, bit))
    sometimes = {**_commits([0, 1]), "both bits are adopted": has_returned(0, 1)}
    return Scenario(System(seats, (0,) * layout.words, restarts=ANY), layout.regions, adopt_commit, sometimes)


def quorum(procs: int, tiers: int, leaves: str, restarts: float = 0) -> Scenario:
    """`leaves` has a dot for each fresh leaf, and a bit for one that an earlier caller has committed.

    The root's loop is taken a pass at a time, as its whole histories are too many. Lower nodes run whole.
    """
    layout = Layout()
    tree = QuorumTree(layout, _constants(tiers=tiers, arity=round(len(leaves) ** (1 / tiers))))
    words = array("Q", [0] * layout.words)
    for node, state in enumerate(leaves):
        if state != ".":
            tree.verdict(Port(words), 0, node, int(state))

    def look(port: Port, tally: int, bit: int) -> Hashable:
        return then(help, tree.look(port, tiers - 1, 0, tally), bit)

    def help(port: Port, tally: int, bit: int) -> Hashable:
        return then(look, tree.help(port, tiers - 1, 0, tally, bit), bit)

    def then(step: Callable[..., Hashable], tally: int, bit: int) -> Hashable:
        return call(step, tally, bit) if tree.is_short(tally) else tree.judge(tally)

    roles = [Role(call(look, 0, bit), f"proposes {bit}", bit) for bit in (0, 1)]
    seats = [roles[:1], roles[1:], *[roles] * (procs - 2)]  # seats are alike, so these are all the contests
    system = System(seats, tuple(words), restarts=restarts, heirs=[roles] * procs)
    winners = [bit for bit in (0, 1) if len(leaves) - leaves.count(str(1 - bit)) >= tree.quorum**tiers]
    return Scenario(system, layout.regions, adopt_commit, _commits(winners))


def rumours(procs: int, levels: int, cells: int, priorities: int) -> Scenario:
    """A call makes one visit to any level, or listens at the top. The search chooses the walk."""
    layout = Layout()
    mill = Rumours(layout, _constants(levels=levels, cells=cells, priorities=priorities))

    def visit(port: Port, level: int, bit: int) -> None:
        mill.visit(port, 0, level, bit)

    def listen(port: Port) -> int | None:
        rumour = mill.listen(port, 0)
        return None if rumour == EMPTY else rumour & 1

    def judge(snapshot: Snapshot) -> str | None:
        heard = snapshot.returned | {word & 1 for word in snapshot.words if word != EMPTY}
        return None if heard <= snapshot.inputs else "validity is broken: a rumour bears nobody's bit"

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
        procs, restarts, race_rounds, lambda layout, race: Gossip(layout, constants, lambda: race)
    )


def _constants(**sizes: int) -> dict[str, int]:
    return {**dict.fromkeys(TUNING.constants, 1), **{f"gossip_{name}": size for name, size in sizes.items()}}


def _commits(bits: list[int]) -> Sometimes:
    return {f"one adopts {bit} and another commits it": has_returned(bit, COMMITTED + bit) for bit in bits}
