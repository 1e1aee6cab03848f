"""The constants of gossip (docs/protocol.md)."""

import math

from shmcons.protocols.binary.cells import MAX_VALUES, span_of
from shmcons.protocols.binary.tuning import Constant, Tuning
from shmcons.registers.layout import LINE_WORDS

MAX_TIERS = 8  # the length of the C arrays in the tree's sidecar

_CONSTANTS = {
    "gossip_rounds": Constant(0),
    "gossip_levels": Constant(),
    "gossip_cells": Constant(),
    "gossip_sample": Constant(1, 64),
    "gossip_priorities": Constant(1, 1 << 60),
    "gossip_tiers": Constant(0, MAX_TIERS),
    "gossip_arity": Constant(2, 32),  # a tally has 32 bits for the children
    "gossip_tier_cells": Constant(),
    "gossip_copies": Constant(),
    "gossip_writes": Constant(1, 64),
    "gossip_values": Constant(2, MAX_VALUES, unrecorded=2),
    "gossip_interleaved": Constant(0, 1, unrecorded=0),
}

# A scheduler fails a round when the strongest rumour is in a second wave. That wave is made of held stores,
# and each needs a held reader to carry it on. So it has at most n / 2 rumours, beside n in the first wave.
_ROUNDS = 20  # that is a third, and (1/3)^20 is below 10^-9

# Up to this many processes: the tiers and the arity. An arity of 3k + 1 has the smallest share for a quorum.
_TREES = ((4, 1, 4), (16, 1, 7), (64, 2, 7), (128, 2, 10), (384, 3, 7), (1024, 3, 10), (2304, 3, 13))
_LARGEST_TREE = 3, 16


def _complete(procs: int, given: dict[str, int]) -> dict[str, int]:
    size = max(procs, 8)
    cells = given.get("gossip_cells", size)
    sample = given.get("gossip_sample", 2 if size <= 256 else 3)
    to_spread = math.ceil(math.log(cells, max(sample, 2)) - 1e-9)
    tiers, arity = next((tree[1:] for tree in _TREES if procs <= tree[0]), _LARGEST_TREE)
    rounds = given.get("gossip_rounds", _ROUNDS)
    constants = {
        "gossip_rounds": rounds,
        "gossip_levels": to_spread + (4 if sample <= 2 else 3),
        "gossip_cells": cells,
        "gossip_sample": sample,
        "gossip_priorities": 1 << 30,
        "gossip_tiers": tiers,
        "gossip_arity": arity,
        "gossip_tier_cells": 2 * size,
        "gossip_copies": math.ceil(math.log2(size) / 2),
        "gossip_writes": 2 if size <= 256 else 3,
        "gossip_values": 2,
        "gossip_interleaved": int(rounds >= LINE_WORDS),  # fewer rounds would not fill a cache line
        **given,
    }
    most = (1 << 61) // span_of(constants["gossip_values"])
    if constants["gossip_priorities"] > most:
        raise ValueError(f"with that many values, a word has room for only {most:,} gossip_priorities")
    return constants


TUNING = Tuning(_CONSTANTS, _complete)
