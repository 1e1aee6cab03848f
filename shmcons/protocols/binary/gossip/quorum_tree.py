"""An adopt-commit object with no necessary register: a tree of quorums, over small ones at its leaves.

A node takes one verdict each from a quorum, more than 2/3, of its children. It commits a value if they all
do, and otherwise adopts the value that most hold, or any of theirs if none has a majority. If anyone commits,
a quorum of children give only that value, and they are the majority of any other quorum. So a node is an
adopt-commit object too.

A node's verdicts are passed up through several copies. Any verdict that it ever gave will do, so late and
racing stores are harmless and need no fence. A process helps one random child before it looks again, so few
gather where one is held up.

A tier's nodes are numbered through all rounds: the root of round r is node r, and the children of node i
start at i * arity. Tier 0 is the leaves. A verdict is a value, plus `committed` if it is.
"""

from shmcons.protocols.binary.adopt_commit import AdoptCommit
from shmcons.protocols.binary.cells import EMPTY, ZERO, damaged, span_of
from shmcons.protocols.binary.gossip.addresses import Addresses
from shmcons.protocols.binary.gossip.leaf import Leaf
from shmcons.protocols.binary.gossip.tuning import MAX_TIERS
from shmcons.protocols.binary.roles import QUORUM
from shmcons.registers.layout import Layout, Region
from shmcons.registers.port import Port

# A tally is private. It has a bit for each child heard, and from these places on: how many those are, how
# many of them commit, and Boyer and Moore's lead and candidate, which end as the majority if there is one.
HEARD, COMMITS, LEAD, CANDIDATE = 32, 38, 44, 50
COUNT = 0x3F


class QuorumTree:
    def __init__(self, layout: Layout, constants: dict[str, int]) -> None:
        self.tiers = constants["gossip_tiers"]
        self.arity = constants["gossip_arity"]
        self.quorum = 2 * self.arity // 3 + 1
        self.writes = constants["gossip_writes"]
        self.values = constants["gossip_values"]
        self.committed = span_of(self.values)
        self.leaf, self.leaf_of_a_bit = Leaf(self.values), AdoptCommit()
        self.leaf_words = self.leaf.words if self.values > 2 else 3

        def add(name: str, tier: int, words: int, interleaved: bool = False) -> Region:
            shape = constants["gossip_rounds"], *[self.arity] * (self.tiers - tier), words
            return layout.add(name, *shape, stage="quorums", role=QUORUM, interleaved=interleaved)

        # A caller uses a leaf's words one after another, so they gain from sharing a cache line.
        self.leaves = add("LEAF", 0, self.leaf_words).start
        copies, regions = [0] * MAX_TIERS, []
        for tier in range(self.tiers):
            share = constants["gossip_tier_cells"] // constants["gossip_arity"] ** (self.tiers - tier)
            copies[tier] = max(constants["gossip_copies"], share)
            regions.append(add(f"COPY.{tier}", tier, copies[tier], bool(constants["gossip_interleaved"])))
        self.copies, self.addresses = copies, Addresses(regions)

    def verdict(self, port: Port, tier: int, node: int, value: int) -> int:
        if tier == 0:
            first = self.leaves + self.leaf_words * node
            if self.values > 2:
                return self.leaf.verdict(port, first, value)
            return self.leaf_of_a_bit.verdict(port, first, first + 2, value)
        tally = 0
        while self.is_short(tally):
            tally = self.look(port, tier - 1, node * self.arity, tally)
            if self.is_short(tally):
                tally = self.help(port, tier - 1, node * self.arity, tally, value)
        return self.judge(tally)

    def look(self, port: Port, tier: int, first: int, tally: int) -> int:
        """Load a copy of each child not yet heard, from a random one on, up to a quorum."""
        child, copies = port.below(self.arity), self.copies[tier]
        start, step = self.addresses.at(tier, first * copies), self.addresses.step
        for _ in range(self.arity):
            if tally >> child & 1 == 0 and self.is_short(tally):
                copy = port.load(start + step * (child * copies + port.below(copies)))
                if copy != EMPTY:
                    if not self.is_verdict(copy - ZERO):
                        raise damaged("COPY")
                    tally = self.count(tally, child, copy - ZERO)
            child = child + 1 if child + 1 < self.arity else 0
        return tally

    def help(self, port: Port, tier: int, first: int, tally: int, value: int) -> int:
        """Get a verdict from a random child not yet heard, and leave copies for the others."""
        child = self.leaf.untaken(tally, port.below(self.arity - (tally >> HEARD & COUNT)))
        verdict, copies = self.verdict(port, tier, first + child, value), self.copies[tier]
        for _ in range(self.writes):
            copy = (first + child) * copies + port.below(copies)
            port.store(self.addresses.at(tier, copy), ZERO + verdict)
        return self.count(tally, child, verdict)

    def is_verdict(self, word: int) -> int:
        return 0 <= word < 2 * self.committed and word & self.committed - 1 < self.values

    def count(self, tally: int, child: int, verdict: int) -> int:
        one = 1  # compiled, a literal would be shifted as a 32-bit int
        value = verdict & self.committed - 1
        tally |= one << child
        tally += one << HEARD
        if verdict & self.committed:
            tally += one << COMMITS
        if tally >> LEAD & COUNT == 0:
            tally = tally % (one << CANDIDATE) + (value << CANDIDATE)
        return tally + (one << LEAD) if value == tally >> CANDIDATE else tally - (one << LEAD)

    def is_short(self, tally: int) -> int:
        return tally >> HEARD & COUNT < self.quorum

    def judge(self, tally: int) -> int:
        unanimous = tally >> LEAD & COUNT == self.quorum and tally >> COMMITS & COUNT == self.quorum
        return (tally >> CANDIDATE) + self.committed * unanimous
