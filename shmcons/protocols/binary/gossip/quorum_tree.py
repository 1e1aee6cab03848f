"""An adopt-commit object with no necessary register: a tree of quorums, over small ones at its leaves.

A node takes one verdict each from a quorum, more than 2/3, of its children. It commits a bit if they all
do, and otherwise adopts the bit that most hold. If anyone commits, a quorum of children give only that bit,
and they are the majority of any other quorum. So a node is an adopt-commit object too.

A node's verdicts are passed up through several copies. Any verdict that it ever gave will do, so late and
racing stores are harmless and need no fence. A process helps one random child before it looks again, so few
gather where one is held up.

A tier's nodes are numbered through all rounds: the root of round r is node r, and the children of node i
start at i * arity. Tier 0 is the leaves.
"""

from shmcons.protocols.binary.adopt_commit import AdoptCommit
from shmcons.protocols.binary.cells import COMMITTED, EMPTY, ZERO, damaged
from shmcons.protocols.binary.gossip.tuning import MAX_TIERS
from shmcons.protocols.binary.roles import QUORUM
from shmcons.registers.layout import Layout
from shmcons.registers.port import Port

# A tally is private: a bit for each child heard, then a byte each for how many verdicts, 1s and commits.
HEARD, ONES, COMMITS = 32, 40, 48
BYTE = 0xFF


class QuorumTree:
    def __init__(self, layout: Layout, constants: dict[str, int]) -> None:
        self.tiers = constants["gossip_tiers"]
        self.arity = constants["gossip_arity"]
        self.quorum = 2 * self.arity // 3 + 1
        self.writes = constants["gossip_writes"]
        self.leaf = AdoptCommit()

        def add(name: str, tier: int, words: int) -> int:
            shape = constants["gossip_rounds"], *[self.arity] * (self.tiers - tier), words
            return layout.add(name, *shape, stage="quorums", role=QUORUM).start

        self.leaves = add("LEAF", 0, 3)
        copies, starts = [0] * MAX_TIERS, [0] * MAX_TIERS
        for tier in range(self.tiers):
            share = constants["gossip_tier_cells"] // constants["gossip_arity"] ** (self.tiers - tier)
            copies[tier] = max(constants["gossip_copies"], share)
            starts[tier] = add(f"COPY.{tier}", tier, copies[tier])
        self.copies, self.starts = copies, starts

    def verdict(self, port: Port, tier: int, node: int, bit: int) -> int:
        if tier == 0:
            return self.leaf.verdict(port, self.leaves + 3 * node, self.leaves + 3 * node + 2, bit)
        tally = 0
        while self.is_short(tally):
            tally = self.look(port, tier - 1, node * self.arity, tally)
            if self.is_short(tally):
                tally = self.help(port, tier - 1, node * self.arity, tally, bit)
        return self.judge(tally)

    def look(self, port: Port, tier: int, first: int, tally: int) -> int:
        """Load a copy of each child not yet heard, from a random one on, up to a quorum."""
        child, copies = port.below(self.arity), self.copies[tier]
        for _ in range(self.arity):
            if tally >> child & 1 == 0 and self.is_short(tally):
                copy = port.load_any(self.starts[tier] + (first + child) * copies, copies)
                if not EMPTY <= copy <= ZERO + COMMITTED + 1:
                    raise damaged("COPY")
                if copy != EMPTY:
                    tally = self.count(tally, child, copy - ZERO)
            child = child + 1 if child + 1 < self.arity else 0
        return tally

    def help(self, port: Port, tier: int, first: int, tally: int, bit: int) -> int:
        """Get a verdict from a random child not yet heard, and leave copies for the others."""
        child, skips = 0, port.below(self.arity - (tally >> HEARD & BYTE))
        while skips > 0 or tally >> child & 1:
            skips -= 1 - (tally >> child & 1)
            child += 1
        verdict, copies = self.verdict(port, tier, first + child, bit), self.copies[tier]
        for _ in range(self.writes):
            port.store(self.starts[tier] + (first + child) * copies + port.below(copies), ZERO + verdict)
        return self.count(tally, child, verdict)

    def count(self, tally: int, child: int, verdict: int) -> int:
        one = 1  # compiled, a literal would be shifted as a 32-bit int
        tally |= one << child
        return tally + (one << HEARD) + ((verdict & 1) << ONES) + (verdict // COMMITTED << COMMITS)

    def is_short(self, tally: int) -> int:
        return tally >> HEARD & BYTE < self.quorum

    def judge(self, tally: int) -> int:
        ones, commits = tally >> ONES & BYTE, tally >> COMMITS
        unanimous = commits == self.quorum and ones in (0, self.quorum)
        return (2 * ones > self.quorum) + COMMITTED * unanimous
