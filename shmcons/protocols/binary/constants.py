"""A caller's overrides of the protocols' constants. Each protocol declares its own, in a Tuning."""

from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from shmcons.protocols.binary.aumann_bender import tuning as aumann_bender
from shmcons.protocols.binary.tournament import tuning as tournament
from shmcons.protocols.binary.tuning import RIVAL_ROUNDS

_TUNINGS = (aumann_bender.TUNING, RIVAL_ROUNDS, tournament.TUNING)  # the last includes gossip's
_DECLARED = {name: constant for tuning in _TUNINGS for name, constant in tuning.constants.items()}
NAMES = tuple(_DECLARED)


@dataclass(frozen=True, kw_only=True)
class Constants:
    """Overrides of the protocols' constants. None is the default, and a protocol reads only its own."""

    clock_arrays: int | None = None
    clock_cells: int | None = None
    clock_sample: int | None = None
    clock_zeros: int | None = None
    aimed_clock: int | None = None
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
    vote_skips: int | None = None
    counting_cells: int | None = None
    counting_inputs: int | None = None
    counting_input_fills: int | None = None
    counting_fills: int | None = None
    exit_probes: int | None = None
    budget: int | None = None
    rival_rounds: int | None = None
    gossip_rounds: int | None = None
    gossip_levels: int | None = None
    gossip_cells: int | None = None
    gossip_sample: int | None = None
    gossip_priorities: int | None = None
    gossip_tiers: int | None = None
    gossip_arity: int | None = None
    gossip_tier_cells: int | None = None
    gossip_copies: int | None = None
    gossip_writes: int | None = None
    gossip_values: int | None = None
    gossip_interleaved: int | None = None
    tournament_group: int | None = None
    tournament_patience: int | None = None

    def __post_init__(self) -> None:
        for name, value in self.overrides().items():
            object.__setattr__(self, name, _DECLARED[name].check(name, value))

    def overrides(self) -> dict[str, int]:
        return {name: value for name, value in vars(self).items() if value is not None}

    def resolve(self, procs: int) -> dict[str, int]:
        """Every constant's value for this many processes."""
        given = self.overrides()
        return {name: value for tuning in _TUNINGS for name, value in tuning.resolve(procs, given).items()}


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
