"""Plans a run from a caller's arguments and a seed: the algorithm, each process's input, and the faults."""

import secrets
from collections.abc import Iterable
from random import Random
from typing import Any

from shmcons.algorithms.base import Judged
from shmcons.algorithms.setup import Setup
from shmcons.arguments import whole
from shmcons.catalogue.setups import Protocol, is_built_in, is_on_a_bit, most_procs, name_of, set_up
from shmcons.protocols.binary.cells import MAX_VALUES
from shmcons.protocols.binary.constants import Constants
from shmcons.protocols.binary.registry import takes_many_values, with_values
from shmcons.runs.inputs import DEFAULT_PROCS, PATTERNS, choose_inputs, is_pattern
from shmcons.traces.attempts import KILL, RESTART, STOP, Entrant

_SHARE_FROM_OUTSIDE = 0.25
_SECONDS_PER_STEP = 1e-7  # roughly, in a run that yields


def choose_seed(seed: Any) -> int:
    return secrets.randbits(32) if seed is None else whole("seed", seed, -(1 << 63), (1 << 64) - 1)


def choose_cast(
    protocol: Protocol,
    inputs: str | Iterable[int],
    procs: int | None,
    constants: Constants,
    seed: int,
    **faults: int,
) -> tuple[Setup, list[Entrant]]:
    if procs is None and is_pattern(inputs):
        procs = min(DEFAULT_PROCS, most_procs(protocol))
    values = choose_inputs(inputs, procs, seed)
    setup = set_up(protocol, len(values), _make_room(protocol, constants, max(values)))
    algorithm = setup.algorithm
    entrants = choose_entrants(values, seed, algorithm.typical_steps, **faults)
    if is_on_a_bit(setup):
        return setup, entrants
    if not (isinstance(inputs, str) and inputs == PATTERNS[0]):
        raise ValueError(f"{setup.name} is not consensus on a bit, so it takes procs and no inputs")
    random = Random(f"inputs {seed}")
    for index, entrant in enumerate(entrants):
        choices = (
            algorithm.inputs(entrant.seat, index >= setup.procs) if isinstance(algorithm, Judged) else [None]
        )
        entrants[index] = entrant._replace(input=random.choice(choices))
    return setup, entrants


def _make_room(protocol: Protocol, constants: Constants, largest: int) -> Constants:
    """The constants for agreeing on inputs up to this one."""
    if largest <= 1:
        return constants
    if not (is_built_in(protocol) and takes_many_values(str(protocol))):
        raise ValueError(
            f"{name_of(protocol)} does not agree on numbers, so each input must be 0 or 1, not {largest}; "
            f"'gossip' and 'tournament' take whole numbers below {MAX_VALUES:,}"
        )
    if (constants.gossip_values or MAX_VALUES) <= largest:
        raise ValueError(f"gossip_values is {constants.gossip_values}, so no input can be {largest}")
    return with_values(str(protocol), constants, largest + 1)


def choose_entrants(
    inputs: list[int], seed: int, typical_steps: int, kill: int = 0, stop: int = 0, restart: int = 0
) -> list[Entrant]:
    """An entrant for each seat, then the successors. Faults come from the seed, never from a value."""
    procs, largest = len(inputs), max(inputs)
    counts = {KILL: whole("kill", kill), STOP: whole("stop", stop), RESTART: whole("restart", restart)}
    if (victims := sum(counts.values())) >= procs:
        raise ValueError(
            f"{victims} victims among {procs} processes would spare none; ask for at most {procs - 1}"
        )
    random = Random(f"entrants {seed}")
    entrants = [Entrant(seat, value, random.getrandbits(64)) for seat, value in enumerate(inputs)]
    faults = [fault for fault, count in counts.items() for _ in range(count)]
    for seat, fault in zip(random.sample(range(procs), victims), faults, strict=True):
        # Half are spread over the whole run, and half favour the first steps.
        step = typical_steps * random.random() if random.random() < 0.5 else typical_steps ** random.random()
        delay, heir = None, None
        if random.random() < _SHARE_FROM_OUTSIDE:
            delay, step = step * procs * _SECONDS_PER_STEP, 2 * typical_steps
        if fault == RESTART:
            heir = len(entrants)
            value = random.randint(0, largest) if largest > 1 else random.getrandbits(1)
            entrants.append(Entrant(seat, value, random.getrandbits(64)))
        entrants[seat] = entrants[seat]._replace(
            fault=fault, fault_step=int(step), fault_delay=delay, heir=heir
        )
    return entrants
