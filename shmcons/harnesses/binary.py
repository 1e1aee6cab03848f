"""The checks of the protocols on a bit, and the parts of each protocol."""

from shmcons.harnesses.aumann_bender import HandOver, Votes, WriteOnce
from shmcons.harnesses.checks import ANY, full, quick
from shmcons.harnesses.gossip import GossipRounds, ManyValues, OneLeaf, Quorum, RumourMill
from shmcons.harnesses.layers import ObservedConsensus
from shmcons.harnesses.race import BoundedRace, Voting
from shmcons.harnesses.rivals import ConciliatorRounds, LeanRounds
from shmcons.harnesses.tournament import Champions, Handshake, WholeTournament
from shmcons.harnesses.witnesses import Contended, Straddling, Wide

CHECKS = (
    quick("write-once", 2, "1 register", WriteOnce, restarts=ANY),
    full("write-once", 3, "1 register", WriteOnce, restarts=ANY),
    quick("votes", 2, "2 phases, inputs 0", Votes, bit=0, phases=2, restarts=ANY),
    quick("votes", 2, "2 phases, inputs 1", Votes, bit=1, phases=2, restarts=ANY),
    full("votes", 3, "1 phase, inputs 0", Votes, bit=0, phases=1, restarts=ANY),
    full("votes", 3, "1 phase, inputs 1", Votes, bit=1, phases=1, restarts=ANY),
    quick("witness", 2, "4 inputs, a straddling sum", Straddling),
    quick("witness", 2, "2 contended inputs", Contended, any_order=False),
    quick("witness", 2, "4 inputs, 2 to a cell", Wide, cells=2, inputs_per_cell=2),
    quick("witness", 2, "4 inputs, 2 levels", Wide, cells=4),
    full("witness", 2, "2 contended inputs, any order", Contended, any_order=True),
    full("witness", 3, "2 inputs, 1 contended", Contended, any_order=False),
    quick("hand-over", 2, "1 output", HandOver, bit=1, restarts=ANY),
    quick("hand-over", 2, "1 output, race of 3", HandOver, bit=0, restarts=ANY, race_rounds=3),
    full("hand-over", 3, "1 output", HandOver, bit=1, restarts=2),
    quick("leaf", 2, "1 leaf", OneLeaf, restarts=ANY),
    quick("leaf", 3, "1 leaf", OneLeaf, restarts=ANY),
    quick("leaf", 2, "3 values", OneLeaf, values=3, restarts=ANY),
    full("leaf", 2, "6 values", OneLeaf, values=6, restarts=1),
    full("leaf", 3, "3 values", OneLeaf, values=3, restarts=1),
    quick("quorum", 2, "3 of 4 leaves, 1 fresh", Quorum, tiers=1, leaves="110."),
    full("quorum", 2, "2 leaves", Quorum, tiers=1, leaves="..", restarts=ANY),
    full("quorum", 2, "3 of 4 leaves", Quorum, tiers=1, leaves="...."),
    full("quorum", 2, "2 tiers, 4 leaves", Quorum, tiers=2, leaves="...."),
    full("quorum", 2, "3 values, 1 of 4 fresh", Quorum, tiers=1, leaves="221.", three="200"),
    full("quorum", 2, "3 values, 2 leaves", Quorum, tiers=1, leaves="..", three="012", restarts=1),
    full("quorum", 3, "2 leaves", Quorum, tiers=1, leaves=".."),
    quick("gossip", 2, "rumours, 2 levels of 1", RumourMill, levels=2, cells=1, priorities=2, restarts=ANY),
    quick("gossip", 2, "2 rounds", GossipRounds, rounds=2),
    quick("gossip", 2, "1 round, race of 3", GossipRounds, rounds=1, restarts=1, race_rounds=3),
    quick("gossip", 2, "4 values, bit by bit", ManyValues, rounds=0, values=4, restarts=ANY),
    quick("gossip", 2, "3 values, 1 round", ManyValues, rounds=1),
    full("gossip", 2, "3 values, 1 round, a restart", ManyValues, rounds=1, restarts=1),
    full("gossip", 3, "3 values, bit by bit", ManyValues, rounds=0, restarts=1),
    full("gossip", 2, "1 round", GossipRounds, rounds=1, restarts=ANY),
    full("gossip", 2, "rumours, 2 levels of 2", RumourMill, levels=2, cells=2, priorities=1, restarts=ANY),
    full("gossip", 3, "rumours, 2 levels of 1", RumourMill, levels=2, cells=1, priorities=1, restarts=ANY),
    full("gossip", 3, "1 round", GossipRounds, rounds=1, restarts=ANY),
    quick("match", 2, "1 match", Champions, restarts=ANY),
    quick("match", 3, "2 matches", Champions, restarts=ANY),
    full("match", 4, "3 matches", Champions, restarts=ANY),
    quick("notice", 3, "2 groups", Handshake, groups=2, restarts=1),
    full("notice", 3, "3 groups", Handshake, groups=3, restarts=ANY),
    full("notice", 4, "2 groups", Handshake, groups=2, restarts=1),
    quick("tournament", 2, "2 groups", WholeTournament, group=1, restarts=1),
    quick("tournament", 2, "into gossip", WholeTournament, group=2, rounds=1, proposals="01"),
    full("tournament", 2, "2 groups, 3 values", WholeTournament, group=1, values=3, restarts=ANY),
    full(
        "tournament",
        2,
        "into gossip, a restart",
        WholeTournament,
        group=1,
        rounds=1,
        proposals="010",
        restarts=1,
    ),
    full(
        "tournament", 2, "into gossip, 3 values", WholeTournament, group=2, rounds=1, values=3, proposals="01"
    ),
    full("tournament", 3, "2 groups", WholeTournament, group=2, proposals="011"),
    full("tournament", 3, "a restart", WholeTournament, group=3, proposals="0110", restarts=1),
    full(
        "tournament", 3, "into gossip", WholeTournament, group=3, rounds=1, proposals="011", patiences="100"
    ),
    full("tournament", 4, "2 groups", WholeTournament, group=2, proposals="0110", patiences="2010"),
    quick("race", 2, "8 rounds", BoundedRace, rounds=8, restarts=ANY),
    full("race", 3, "4 rounds", BoundedRace, rounds=4, restarts=ANY),
    quick("coin", 2, "1 toss", Voting, batches=0),
    full("coin", 3, "the end of 1 toss", Voting, batches=2),
    quick("conciliator", 2, "2 rounds", ConciliatorRounds, rounds=2, restarts=ANY),
    full("conciliator", 2, "2 rounds, race of 3", ConciliatorRounds, rounds=2, restarts=ANY, race_rounds=3),
    full("conciliator", 3, "2 rounds", ConciliatorRounds, rounds=2, restarts=1),
    quick("lean", 2, "3 rounds, race of 3", LeanRounds, rounds=3, restarts=ANY, race_rounds=3),
    full("lean", 3, "3 rounds", LeanRounds, rounds=3, restarts=ANY),
    quick("decided", 2, "1 decision", ObservedConsensus, restarts=ANY),
    quick("decided", 3, "1 decision", ObservedConsensus, restarts=ANY),
)

PARTS_OF = {
    "aumann-bender": ("write-once", "votes", "witness", "hand-over", "race", "coin"),
    "gossip": ("leaf", "quorum", "gossip", "race", "coin"),
    "tournament": ("match", "notice", "tournament", "leaf", "quorum", "gossip", "race", "coin"),
    "aspnes-herlihy": ("race", "coin"),
    "conciliator": ("leaf", "conciliator", "race", "coin"),
    "lean": ("lean", "race", "coin"),
}
