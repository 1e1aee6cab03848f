"""The constants of Aumann and Bender's protocol (docs/protocol.md)."""

import math

from shmcons.protocols.binary.aumann_bender.butterfly import radices
from shmcons.protocols.binary.tuning import MAX_WORDS, Constant, Tuning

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
    """Two needs pull against each other in a butterfly.

    A process alone, which leaves a phase soonest, must visit each cell often enough to fill nearly all. But
    a crowd visits it three or four times as often, and while a scheduler holds up the readers of one cell,
    every visit to its successors reads that cell again. So the radix is small, and there are no spare visits.
    """
    size = max(procs, 16)  # P
    log = max(6.0, math.log2(size))  # L
    radix = given.get("radix", 2 if size < 512 else 3)
    clock_sample = given.get("clock_sample", 12)
    coins = given.get("coins", max(14, round(log) + 4))
    coin_width = _width(max(size / (log - 1.6), 32 if size >= 64 else 4), radix)  # transfer heats its outputs
    coin_cells = math.prod(radices(given.get("coin_cells", coin_width), radix))
    counting_cells = math.prod(radices(given.get("counting_cells", _width(max(4 * size, 128), radix)), radix))
    counting_inputs = given.get("counting_inputs", math.ceil(12.5 * size / counting_cells))
    rounds_alone = min(1.15 * size + (82 if size < 128 else 130), 0.95 * size + 340)  # in a phase; measured

    def fills(visits: float, cells: int) -> int:
        """The cells to try in a round, for a process alone to visit each this often."""
        return min(max(1, round(visits * cells / rounds_alone)), MAX_WORDS)

    coin_fills = fills(2.4 if 64 <= size < 128 else 3, coins * coin_cells)
    values = {
        # One array keeps a crowd's phases short. With more phases to survive, it too often ends one early.
        "clock_arrays": 1 if size < 128 else 2,
        "clock_cells": round(1.25 * size) + 48 if size < 128 else round(0.6 * size) + 32,
        "clock_sample": clock_sample,
        "clock_zeros": 0,
        "folded_clock": 0,
        "radix": radix,
        "coins": coins,
        "coin_odds": round(1.35 * coin_cells),
        "coin_input_fills": coin_fills,
        "coin_fills": coin_fills,
        "transfer_cells": size,
        "vote_cells": 2 * size + 64,
        "vote_sample": max(12, round(log) + 2),
        "coin_sample": round(log),
        "vote_writes": 2,
        "counting_inputs": counting_inputs,
        "counting_input_fills": max(round(log) + 16, fills(2.8, counting_inputs * counting_cells)),
        "counting_fills": fills(4.3 if radix == 2 else 3.5, counting_cells),
        "exit_probes": round(8 * log) + 32,
        "budget": round((2048 if given.get("folded_clock") else 256) * size * log**2),
        **given,
        "coin_cells": coin_cells,
        "counting_cells": counting_cells,
    }
    if values["clock_zeros"] >= clock_sample:
        raise ValueError(f"clock_zeros must be below clock_sample, which is {clock_sample}")
    return values


def _width(least: float, radix: int) -> int:
    """At a radix of 2 or 3, the next width at which no level's fan-in is larger."""
    if radix > 3:
        return math.ceil(least)
    widths = (factor * radix**depth for depth in range(16) for factor in (1, 2))
    return int(min(width for width in widths if width >= least))


TUNING = Tuning(_CONSTANTS, _complete)
