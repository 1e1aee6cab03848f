"""The checks of the protocols on a bit, and the parts of each protocol."""

from functools import partial

from shmcons.proofs import aumann_bender, gossip, layers, race, rivals, witnesses
from shmcons.proofs.scenario import ANY, full, quick, whole_algorithm

_many_values = partial(whole_algorithm, algorithm=gossip.ManyValues)

CHECKS = (
    quick("write-once", 2, "1 register", aumann_bender.write_once),
    full("write-once", 3, "1 register", aumann_bender.write_once),
    quick("votes", 2, "2 phases, inputs 0", aumann_bender.votes, bit=0, phases=2),
    quick("votes", 2, "2 phases, inputs 1", aumann_bender.votes, bit=1, phases=2),
    full("votes", 3, "1 phase, inputs 0", aumann_bender.votes, bit=0, phases=1),
    full("votes", 3, "1 phase, inputs 1", aumann_bender.votes, bit=1, phases=1),
    quick("witness", 2, "4 inputs, a straddling sum", witnesses.straddling),
    quick("witness", 2, "2 contended inputs", witnesses.contended, any_order=False),
    quick("witness", 2, "4 inputs, 2 to a cell", witnesses.wide, cells=2, inputs_per_cell=2),
    quick("witness", 2, "4 inputs, 2 levels", witnesses.wide, cells=4),
    full("witness", 2, "2 contended inputs, any order", witnesses.contended, any_order=True),
    full("witness", 3, "2 inputs, 1 contended", witnesses.contended, any_order=False),
    quick("hand-over", 2, "1 output", aumann_bender.hand_over, bit=1, restarts=ANY),
    quick("hand-over", 2, "1 output, race of 3", aumann_bender.hand_over, bit=0, restarts=ANY, race_rounds=3),
    full("hand-over", 3, "1 output", aumann_bender.hand_over, bit=1, restarts=2),
    quick("leaf", 2, "1 leaf", gossip.leaf),
    quick("leaf", 3, "1 leaf", gossip.leaf),
    quick("leaf", 2, "3 values", gossip.leaf, values=3),
    full("leaf", 2, "6 values", gossip.leaf, values=6, restarts=1),
    full("leaf", 3, "3 values", gossip.leaf, values=3, restarts=1),
    quick("quorum", 2, "3 of 4 leaves, 1 fresh", gossip.quorum, tiers=1, leaves="110."),
    full("quorum", 2, "2 leaves", gossip.quorum, tiers=1, leaves="..", restarts=ANY),
    full("quorum", 2, "3 of 4 leaves", gossip.quorum, tiers=1, leaves="...."),
    full("quorum", 2, "2 tiers, 4 leaves", gossip.quorum, tiers=2, leaves="...."),
    full("quorum", 2, "3 values, 1 of 4 fresh", gossip.quorum, tiers=1, leaves="221.", three="200"),
    full("quorum", 2, "3 values, 2 leaves", gossip.quorum, tiers=1, leaves="..", three="012", restarts=1),
    full("quorum", 3, "2 leaves", gossip.quorum, tiers=1, leaves=".."),
    quick("gossip", 2, "rumours, 2 levels of 1", gossip.rumours, levels=2, cells=1, priorities=2),
    quick("gossip", 2, "2 rounds", gossip.hand_over, rounds=2, restarts=0),
    quick("gossip", 2, "1 round, race of 3", gossip.hand_over, rounds=1, restarts=1, race_rounds=3),
    quick("gossip", 2, "4 values, bit by bit", _many_values, rounds=0, values=4, restarts=ANY),
    quick("gossip", 2, "3 values, 1 round", _many_values, rounds=1),
    full("gossip", 2, "3 values, 1 round, a restart", _many_values, rounds=1, restarts=1),
    full("gossip", 3, "3 values, bit by bit", _many_values, rounds=0, restarts=1),
    full("gossip", 2, "1 round", gossip.hand_over, rounds=1, restarts=ANY),
    full("gossip", 2, "rumours, 2 levels of 2", gossip.rumours, levels=2, cells=2, priorities=1),
    full("gossip", 3, "rumours, 2 levels of 1", gossip.rumours, levels=2, cells=1, priorities=1),
    full("gossip", 3, "1 round", gossip.hand_over, rounds=1, restarts=0),
    quick("race", 2, "8 rounds", race.race, rounds=8),
    full("race", 3, "4 rounds", race.race, rounds=4),
    quick("coin", 2, "1 toss", race.coin, batches=0),
    full("coin", 3, "the end of 1 toss", race.coin, batches=2),
    quick("conciliator", 2, "2 rounds", rivals.conciliator, rounds=2, restarts=ANY),
    full("conciliator", 2, "2 rounds, race of 3", rivals.conciliator, rounds=2, restarts=ANY, race_rounds=3),
    full("conciliator", 3, "2 rounds", rivals.conciliator, rounds=2, restarts=1),
    quick("lean", 2, "3 rounds, race of 3", rivals.lean, rounds=3, restarts=ANY, race_rounds=3),
    full("lean", 3, "3 rounds", rivals.lean, rounds=3, restarts=ANY),
    quick("decided", 2, "1 decision", layers.decided),
    quick("decided", 3, "1 decision", layers.decided),
)

PARTS_OF = {
    "aumann-bender": ("write-once", "votes", "witness", "hand-over", "race", "coin"),
    "gossip": ("leaf", "quorum", "gossip", "race", "coin"),
    "aspnes-herlihy": ("race", "coin"),
    "conciliator": ("leaf", "conciliator", "race", "coin"),
    "lean": ("lean", "race", "coin"),
}
