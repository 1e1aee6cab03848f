"""The constants of Aumann and Bender's protocol (docs/protocol.md)."""

import math

from shmcons.protocols.binary.aumann_bender.butterfly import radices
from shmcons.protocols.binary.tuning import Constant, Tuning

_CONSTANTS = {
    "clock_arrays": Constant(),
    "clock_cells": Constant(),
    "clock_sample": Constant(),
    "clock_zeros": Constant(0),
    "folded_clock": Constant(0, 1),
    "radix": Constant(2),
    "coins": Constant(),
    "coin_cells": Constant(2),
    "coin_odds": Constant(),
    "coin_input_fills": Constant(),
    "coin_fills": Constant(),
    "transfer_cells": Constant(),
    "vote_cells": Constant(),
    "vote_sample": Constant(),
    "coin_sample": Constant(),
    "vote_writes": Constant(),
    "counting_cells": Constant(2),
    "counting_inputs": Constant(),
    "counting_input_fills": Constant(),
    "counting_fills": Constant(),
    "exit_probes": Constant(0),
    "budget": Constant(0, 1 << 60),
}


def _complete(procs: int, given: dict[str, int]) -> dict[str, int]:
    size = max(procs, 16)  # P
    log = max(6.0, math.log2(size))  # L
    radix = given.get("radix", 8)
    clock_sample = given.get("clock_sample", max(12, round(log) + 2))
    coin_cells = math.prod(radices(given.get("coin_cells", round(size / log)), radix))
    counting_cells = given.get("counting_cells", max(4 * size, 3 * size + 48))
    values = {
        "clock_arrays": 2,
        "clock_cells": math.ceil(0.75 * size),
        "clock_sample": clock_sample,
        "clock_zeros": 0,
        "folded_clock": 0,
        "radix": radix,
        "coins": max(14, round(log) + 4),
        "coin_odds": round(1.35 * coin_cells),
        "coin_input_fills": math.ceil(2 * log / 3),
        "coin_fills": math.ceil(2 * log / 3),
        "transfer_cells": size,
        "vote_cells": 2 * size,
        "vote_sample": max(12, round(log) + 4),
        "coin_sample": round(log),
        "vote_writes": 1,
        "counting_inputs": 3,
        "counting_input_fills": round(log) + 16,
        "counting_fills": round(log) + 2,
        "exit_probes": round(8 * log) + 32,
        "budget": round(128 * size * log**2),
        **given,
        "coin_cells": coin_cells,
        "counting_cells": math.prod(radices(counting_cells, radix)),
    }
    if values["clock_zeros"] >= clock_sample:
        raise ValueError(f"clock_zeros must be below clock_sample, which is {clock_sample}")
    return values


TUNING = Tuning(_CONSTANTS, _complete)
