"""The sizes of things. They decide how fast a run is, and never whether it is safe."""

import math
from dataclasses import dataclass, fields
from difflib import get_close_matches
from typing import Any

from shmcons.arguments import whole

MAX_WORDS = 1 << 24  # a trace entry has 24 bits for an address

_LIMITS = {
    "budget": (0, 1 << 60),
    "clock_zeros": (0, MAX_WORDS),
    "coin_cells": (2, MAX_WORDS),
    "counting_cells": (2, MAX_WORDS),
    "exit_probes": (0, MAX_WORDS),
    "folded_clock": (0, 1),
    "radix": (2, MAX_WORDS),
    "rival_rounds": (0, MAX_WORDS),
}


@dataclass(frozen=True, kw_only=True)
class Constants:
    """Overrides of the protocols' constants. None follows the number of processes (docs/protocol.md)."""

    clock_arrays: int | None = None
    clock_cells: int | None = None
    clock_sample: int | None = None
    clock_zeros: int | None = None
    folded_clock: int | None = None
    radix: int | None = None
    coins: int | None = None
    coin_cells: int | None = None
    coin_odds: int | None = None
    coin_input_fills: int | None = None
    coin_fills: int | None = None
    transfer_cells: int | None = None
    vote_cells: int | None = None
    vote_sample: int | None = None
    coin_sample: int | None = None
    vote_writes: int | None = None
    counting_cells: int | None = None
    counting_inputs: int | None = None
    counting_input_fills: int | None = None
    counting_fills: int | None = None
    exit_probes: int | None = None
    budget: int | None = None
    rival_rounds: int | None = None

    def __post_init__(self) -> None:
        for name, value in self.overrides().items():
            object.__setattr__(self, name, whole(name, value, *_LIMITS.get(name, (1, MAX_WORDS))))

    def overrides(self) -> dict[str, int]:
        return {name: value for name, value in vars(self).items() if value is not None}

    def resolve(self, procs: int) -> dict[str, int]:
        """Every constant's value for this many processes."""
        given = self.overrides()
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
            "rival_rounds": 32,
            **given,
            "coin_cells": coin_cells,
            "counting_cells": math.prod(radices(counting_cells, radix)),
        }
        if values["clock_zeros"] >= clock_sample:
            raise ValueError(f"clock_zeros must be below clock_sample, which is {clock_sample}")
        return {name: values[name] for name in NAMES}


NAMES = tuple(field.name for field in fields(Constants))


def radices(cells: int, radix: int) -> list[int]:
    """A butterfly's fan-in at each level: all near `radix`, with a product of `cells` or a little more."""
    depth = max(1, round(math.log(cells, radix)))
    while True:
        fan_ins = [max(2, int(cells ** (1 / depth)))] * depth
        while math.prod(fan_ins) < cells:
            fan_ins[fan_ins.index(min(fan_ins))] += 1
        if round(math.log(math.prod(fan_ins), radix)) <= depth:  # so that the product gives the same list
            return fan_ins
        depth += 1


def as_constants(constants: Any, **overrides: int | None) -> Constants:
    """A caller's `constants` argument, with the overrides that are not None."""
    if constants is not None and not isinstance(constants, Constants):
        raise TypeError(f"constants must be a shmcons.Constants, not {constants!r}")
    for name in overrides:
        if name not in NAMES:
            close = get_close_matches(name, NAMES, 1)
            hint = f"did you mean {close[0]}?" if close else f"choose from {', '.join(NAMES)}"
            raise ValueError(f"there is no constant {name!r}; {hint}")
    given = {name: value for name, value in overrides.items() if value is not None}
    return Constants(**{**(constants.overrides() if constants else {}), **given})
