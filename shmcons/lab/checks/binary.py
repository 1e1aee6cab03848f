"""The checks of the protocols on a bit, and the parts of each protocol."""

from shmcons.lab.checks import aumann_bender, layers, race, rivals, witnesses
from shmcons.lab.checks.scenario import ANY, full, quick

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
    "aspnes-herlihy": ("race", "coin"),
    "conciliator": ("conciliator", "race", "coin"),
    "lean": ("lean", "race", "coin"),
}
