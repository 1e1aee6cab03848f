"""From a caller's arguments and a seed to the entrants of a run."""

import re
import secrets
from collections.abc import Iterable
from random import Random
from typing import Any

from shmcons.algorithms.base import Judged
from shmcons.algorithms.setup import Setup
from shmcons.arguments import MAX_PROCS, whole
from shmcons.catalogue.setups import Protocol, is_on_a_bit, most_procs, set_up
from shmcons.protocols.binary.constants import Constants
from shmcons.traces.attempts import KILL, RESTART, STOP, Entrant

PATTERNS = ("half", "random", "zeros", "ones")
DEFAULT_PROCS = 8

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
    bits = choose_inputs(inputs, procs, seed)
    setup = set_up(protocol, len(bits), constants)
    algorithm, entrants = (
        setup.algorithm,
        choose_entrants(bits, seed, setup.algorithm.typical_steps, **faults),
    )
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


def is_pattern(inputs: object) -> bool:
    return isinstance(inputs, str) and inputs.strip().lower() in PATTERNS


def choose_inputs(inputs: str | Iterable[int], procs: int | None, seed: int) -> list[int]:
    """The input bits, from a pattern's name, a string of bits, or the bits themselves."""
    if procs is not None:
        procs = whole("procs", procs, 1, MAX_PROCS)
    if isinstance(inputs, str) and (pattern := inputs.strip().lower()) in PATTERNS:
        random = Random(f"inputs {seed}")
        seats = range(procs or DEFAULT_PROCS)
        if pattern == "half":
            return [seat % 2 for seat in seats]
        return [random.getrandbits(1) if pattern == "random" else int(pattern == "ones") for _ in seats]
    if isinstance(inputs, str):
        digits = re.sub(r"[\s,\[\]()]", "", inputs)
        if not re.fullmatch("[01]+", digits):
            raise ValueError(f"inputs must be {', '.join(PATTERNS)}, or bits such as 0110, not {inputs!r}")
        inputs = map(int, digits)
    if not isinstance(inputs, Iterable):
        raise TypeError(f"inputs must be a sequence of bits, not {inputs!r}")
    bits = []
    for bit in inputs:
        bits.append(whole("each input", bit.item() if hasattr(bit, "item") else bit, 0, 1))
        if len(bits) > MAX_PROCS:
            break
    if not 1 <= len(bits) <= MAX_PROCS:
        raise ValueError(f"there must be from 1 to {MAX_PROCS} inputs, one for each process")
    if procs not in (None, len(bits)):
        raise ValueError(f"procs is {procs}, but there are {len(bits)} inputs; leave procs out")
    return bits


def choose_entrants(
    inputs: list[int], seed: int, typical_steps: int, kill: int = 0, stop: int = 0, restart: int = 0
) -> list[Entrant]:
    """An entrant for each seat, then the successors. Faults come from the seed, never from a value."""
    procs = len(inputs)
    counts = {KILL: whole("kill", kill), STOP: whole("stop", stop), RESTART: whole("restart", restart)}
    if (victims := sum(counts.values())) >= procs:
        raise ValueError(
            f"{victims} victims among {procs} processes would spare none; ask for at most {procs - 1}"
        )
    random = Random(f"entrants {seed}")
    entrants = [Entrant(seat, bit, random.getrandbits(64)) for seat, bit in enumerate(inputs)]
    faults = [fault for fault, count in counts.items() for _ in range(count)]
    for seat, fault in zip(random.sample(range(procs), victims), faults, strict=True):
        # Half are spread over the whole run, and half favour the first steps.
        step = typical_steps * random.random() if random.random() < 0.5 else typical_steps ** random.random()
        delay, heir = None, None
        if random.random() < _SHARE_FROM_OUTSIDE:
            delay, step = step * procs * _SECONDS_PER_STEP, 2 * typical_steps
        if fault == RESTART:
            heir = len(entrants)
            entrants.append(Entrant(seat, random.getrandbits(1), random.getrandbits(64)))
        entrants[seat] = entrants[seat]._replace(
            fault=fault, fault_step=int(step), fault_delay=delay, heir=heir
        )
    return entrants
