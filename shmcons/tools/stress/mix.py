"""What a seed draws for one run of a stress campaign, real or simulated."""

from random import Random
from typing import Any

from shmcons.live.resources import HAS_NICENESS, pinnable_cpus
from shmcons.protocols.binary.cells import MAX_VALUES
from shmcons.protocols.binary.constants import Constants
from shmcons.protocols.binary.registry import build, takes_many_values

# Each choice is far too small, so that stages fail and the hand-over to the race is exercised.
_STARVED = {
    "clock_arrays": (1, 1, 2),
    "clock_cells": (1, 2, 3, 4, 8),
    "clock_sample": (1, 2, 4),
    "radix": (2, 3, 8),
    "coins": (1, 2, 4),
    "coin_cells": (2, 4),
    "vote_cells": (1, 2, 4, 16),
    "vote_sample": (1, 2, 5),
    "counting_cells": (2, 3, 4, 8),
    "counting_inputs": (1, 1, 2),
    "counting_input_fills": (1, 2, 6),
    "counting_fills": (1, 2, 6),
    "exit_probes": (0, 1, 2, 20),
    "rival_rounds": (0, 1, 2, 3),
    "gossip_rounds": (0, 1, 1, 2, 2, 3),
    "gossip_levels": (1, 1, 2, 3),
    "gossip_cells": (1, 2, 4, 8),
    "gossip_sample": (1, 1, 2),
    "gossip_priorities": (1, 2, 1000),
    "gossip_tiers": (0, 1, 1, 2, 2, 3),
    "gossip_arity": (2, 3, 4, 4, 5, 7),
    "gossip_tier_cells": (1, 8),
    "gossip_copies": (1, 1, 2, 4),
    "gossip_writes": (1, 2),
}
_STARVED_TOURNAMENT = {"tournament_group": (1, 1, 2, 3, 16), "tournament_patience": (0, 1, 2, 4, 10, 30, 100)}


def draw_constants(random: Random, protocol: str, procs: int, starved_share: float) -> Constants:
    """Default or starved constants, and often a budget that only some processes will exceed."""
    sizes = {}
    if random.random() < starved_share:
        starved = _STARVED | _STARVED_TOURNAMENT if protocol == "tournament" else _STARVED
        sizes = {name: random.choice(choices) for name, choices in starved.items()}
    if random.random() < 0.4:
        typical = build(protocol, procs, Constants(**sizes)).typical_steps
        scale = random.choice([0, random.random() ** 3, random.uniform(0.3, 1.7), random.uniform(0.7, 1.4)])
        sizes["budget"] = int(typical * scale)
    return Constants(**sizes)


def draw_inputs(random: Random, protocol: str, procs: int) -> str | list[int]:
    if takes_many_values(protocol) and random.random() < 0.5:
        values = random.choice([3, 4, 7, procs, MAX_VALUES])
        return [random.randrange(values) for _ in range(procs)]
    return random.choice(["half", "half", "random", "random", "random", "zeros", "ones"])


def draw_faults(random: Random, procs: int, kinds: tuple[str, ...]) -> dict[str, Any]:
    """How many victims of each kind: none, a few, or all but one."""
    victims = random.choices([0, 1, random.randint(1, procs), procs], [2, 6, 7, 2])[0]
    chosen = random.choices(random.sample(kinds, random.randint(1, len(kinds))), k=min(victims, procs - 1))
    return {kind: chosen.count(kind) for kind in kinds}


def draw_size(random: Random, most: int) -> int:
    """Mostly small: a rare interleaving is likelier among few processes, and a run costs less."""
    low, high = random.choices([(2, 16), (17, 64), (65, 256)], [968, 29, 3])[0]
    size = high if random.random() < 0.03 else int(low * ((high + 1) / low) ** random.random())
    return min(size, most)


def draw_real_run(random: Random, protocol: str, procs: int) -> dict[str, Any]:
    """The arguments of a real run."""
    cpus = pinnable_cpus()
    hogs = random.randint(1, 4) if random.random() < 0.08 else 0
    exposed = procs if random.random() < 0.3 else min(procs, 3)  # each victim costs a fork
    return {
        "inputs": draw_inputs(random, protocol, procs),
        "constants": draw_constants(random, protocol, procs, starved_share=0.5),
        "yield_every": random.choice([0, 0, 4, 16, 32, 32, 64, 128, 256, 512]),
        "trace": random.random() < 0.5,
        "hogs": hogs,
        "cpus": random.choices(cpus, k=random.randint(1, 2)) if random.random() < 0.2 and cpus else None,
        "nice": random.random() < 0.05 and HAS_NICENESS,
        "resume": random.random() < 0.5,
        **draw_faults(random, exposed, ("kill", "stop", "restart")),
    }
