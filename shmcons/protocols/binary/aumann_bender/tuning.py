"""The constants of Aumann and Bender's protocol, and the argument for each (docs/protocol.md).

A scheduler that sees no values has one weapon: it can hold each process at one access, for as long as it
likes. So it holds at most n stores at a time. Each function below says what that budget can do to one stage,
and sizes the stage against a budget a quarter larger. The shares are expectations, at the shortest phase.
"""

import math
from typing import NamedTuple

from shmcons.protocols.binary.aumann_bender.butterfly import radices
from shmcons.protocols.binary.tuning import MAX_WORDS, Constant, Tuning

_CONSTANTS = {
    "clock_arrays": Constant(),
    "clock_cells": Constant(),
    "clock_sample": Constant(),
    "clock_zeros": Constant(0),
    "aimed_clock": Constant(0, 1, unrecorded=0),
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
    "vote_skips": Constant(0, 1, unrecorded=0),
    "counting_cells": Constant(2),
    "counting_inputs": Constant(),
    "counting_input_fills": Constant(),
    "counting_fills": Constant(),
    "exit_probes": Constant(0),
    "budget": Constant(0, 1 << 60),
}

_MARGIN = 1.25
_CLOCK_CELLS = 8  # for each process
_CLOCK_SET = 3 / 4  # the least share of a clock array that is set when its phase ends
_MISSED = 1 / 64  # the share of a level's cells that the shortest phase never visits
_VISITS = math.log(1 / _MISSED)  # so each cell must expect this many
_LIKELIER_SIDE = 0.6  # the most often that a coin may fall on one side


class _Budget(NamedTuple):
    procs: int
    """P, which is n with a floor: in smaller arrays, luck outweighs the scheduler."""
    log: float
    """L, which is log P with a floor."""

    @property
    def held(self) -> float:
        return _MARGIN * self.procs

    @property
    def fewest_rounds(self) -> float:
        return _CLOCK_SET * _CLOCK_CELLS * self.procs

    def fills(self, cells: int) -> int:
        """How many of these cells to try in a round, for the shortest phase to visit each often enough."""
        return min(math.ceil(_VISITS * cells / self.fewest_rounds), MAX_WORDS)

    def holes(self, cells: int) -> float:
        """The share that is still empty when the next phase reads it. Each takes a held store, or luck."""
        return self.held / cells + _MISSED

    def nine_tenths_filled(self) -> int:
        """The fewest cells of which `holes` is a tenth (Lemmas 2 and 9)."""
        return math.ceil(self.held / (0.1 - _MISSED))

    def spoiled(self, cells: int) -> float:
        """The same for write-once registers (Lemma 16), where a writer is held only until a second comes.

        That spoils `held` registers for each visit per cell, until the empty ones run out, and then those.
        """
        return self.held * (math.log(cells / self.held) + 1) / cells + _MISSED

    def spoiled_at_most(self, share: float) -> int:
        cells = 2 * self.procs
        while self.spoiled(cells) > share:
            cells += self.procs
        return cells


def _complete(procs: int, given: dict[str, int]) -> dict[str, int]:
    budget = _Budget(max(procs, 16), max(6.0, math.log2(procs)))
    radix = given.get("radix", _radix(budget))
    widths = given.keys() & {"coin_cells", "counting_cells"}
    given = given | {name: _width(given[name], radix) for name in widths}
    return {
        "radix": radix,
        **_clocks(budget, given),
        **_coins(budget, given, radix),
        **_convergence(budget, given),
        **_counting(budget, given, radix),
        **_exit(budget, given),
        **given,
    }


def _clocks(budget: _Budget, given: dict[str, int]) -> dict[str, int]:
    """A phase has from 6 P to about 14 P rounds, so a cell of the stage gets from 4 to 10 visits.

    Short: each set cell is a finished round. While under 3/4 are set, a sample passes with a chance below
    (3/4)^sample, and there are about as many samples as cells. So 1 phase in P is shorter, at most.

    Long: a round that adds no cell has met a held store, which has the chance n / (unset cells). Readers
    leave once 1 in `sample` is unset, so that comes to about n ln(sample) rounds, beside one for each cell.
    """
    cells = _CLOCK_CELLS * budget.procs
    sample = math.ceil(math.log(cells * budget.procs) / math.log(1 / _CLOCK_SET))
    if given.get("folded_clock"):  # a phase fills its three arrays to 4/5, which takes 5 rounds a cell
        cells, sample = cells // 4, 12
    sample = given.get("clock_sample", sample)
    if given.get("clock_zeros", 0) >= sample:
        raise ValueError(f"clock_zeros must be below clock_sample, which is {sample}")
    return {
        "clock_arrays": 1,
        "clock_cells": cells,
        "clock_sample": sample,
        "clock_zeros": 0,
        "aimed_clock": 1,
        "folded_clock": 0,
    }


def _radix(budget: _Budget) -> int:
    """A trap on a cell holds every visit to it, and to its successors, which stay empty.

    That is 10 (1 + radix) in the longest phases, so a radix of L/2 - 1 keeps it near 5 L. No other register
    expects as many accesses. A pile that happens to keep the most visited cell of all gets about half more.
    """
    return math.ceil(budget.log / 2) - 1


def _coins(budget: _Budget, given: dict[str, int], radix: int) -> dict[str, int]:
    """A scheduler keeps the votes split only while it guesses each coin, and 1 run in 64 P may let it.

    The odds put a 1 among the inputs of 0.6 of the coins. Holes can only lose a 1, and would have to lose a
    third of them before 0 is the easier guess.

    Transfer visits a copy as often as any other cell. Its holes only thin a coin's sample.
    """
    guesses = math.log(64 * 2**budget.log) / math.log(1 / _LIKELIER_SIDE)
    coins = given.get("coins", math.ceil(guesses))
    width = given.get("coin_cells", _width(math.ceil(budget.nine_tenths_filled() / coins), radix))
    return {
        "coins": coins,
        "coin_cells": width,
        "coin_odds": min(math.ceil(width / -math.log(1 - _LIKELIER_SIDE)), MAX_WORDS),
        "coin_input_fills": budget.fills(coins * width),
        "coin_fills": budget.fills(coins * width),
        "transfer_cells": math.floor(budget.fewest_rounds / _VISITS),
        "coin_sample": round(budget.log),
    }


def _convergence(budget: _Budget, given: dict[str, int]) -> dict[str, int]:
    """A held vote lands on one cell, so once an array is being read, at most a tenth of it can change.

    That cannot carry it across both thresholds, which are a third apart (Lemma 10). With a sample of 12, a
    threshold a third away turns 99 votes in 100 one way, and the next phase turns the rest.
    """
    cells = given.get("vote_cells", budget.nine_tenths_filled())
    sample = max(12, round(budget.log) + 2)
    return {"vote_cells": cells, "vote_sample": sample, "vote_writes": budget.fills(cells), "vote_skips": 1}


def _counting(budget: _Budget, given: dict[str, int], radix: int) -> dict[str, int]:
    """A hole counts as 0, so losses multiply from level to level, and a witness needs over half (Lemma 18).

    About an eighth of the inputs may be spoiled, and a quarter of the outputs. The width then grows until
    over half of the inputs reach an output.
    """
    all_inputs = budget.spoiled_at_most(1 / 8)

    def inputs_to_a_column(width: int) -> int:
        return max(1, round(all_inputs / width))

    def counted(width: int) -> float:
        unspoiled = 1 - budget.spoiled(width * inputs_to_a_column(width))
        return unspoiled * (1 - budget.holes(width)) ** (len(radices(width, radix)) - 1)

    width = given.get("counting_cells", _width(budget.spoiled_at_most(1 / 4), radix))
    while "counting_cells" not in given and counted(width) <= 1 / 2:
        width = _width(width + budget.procs, radix)
    inputs = given.get("counting_inputs", inputs_to_a_column(width))
    return {
        "counting_cells": width,
        "counting_inputs": inputs,
        "counting_input_fills": budget.fills(inputs * width),
        "counting_fills": budget.fills(width),
    }


def _exit(budget: _Budget, given: dict[str, int]) -> dict[str, int]:
    """One process that finds no witness erases them all. With half the outputs witnesses, 2 L + 6 probes make
    that 1 run in 64 P. Four times as many do so with a sixth.

    The budget is over twice the work of all processes together, so no scheduler can make one spend it.
    """
    steps = 1024 * budget.procs * budget.log**2 * (8 if given.get("folded_clock") else 1)
    return {"exit_probes": 4 * round(2 * budget.log + 6), "budget": round(steps)}


def _width(cells: int, radix: int) -> int:
    return math.prod(radices(cells, radix))


TUNING = Tuning(_CONSTANTS, _complete)
