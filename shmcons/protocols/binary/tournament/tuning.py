"""The constants of tournament: its own two, and those of gossip, its slow path (docs/protocol.md)."""

import math

from shmcons.arguments import MAX_PROCS
from shmcons.protocols.binary.gossip import tuning as gossip
from shmcons.protocols.binary.tuning import Constant, Tuning

_CONSTANTS = {
    **gossip.TUNING.constants,
    "tournament_group": Constant(1, MAX_PROCS),
    "tournament_patience": Constant(0, 1 << 40),
}

# With groups of g, announcing takes n / g misses, and up to g who give up can queue on one notice. The sum is
# least at the square root of n. But they all go on to gossip, where a scheduler can queue 16 at any size.
_LEAST_GROUP = 16

_HITS_IN_A_MISS = 100  # a caller that waits only hits, so this many of its loads last as long as one miss


def _complete(procs: int, given: dict[str, int]) -> dict[str, int]:
    group = given.get("tournament_group", max(_LEAST_GROUP, math.isqrt(procs - 1) + 1))
    levels, groups = max(procs - 1, 1).bit_length(), math.ceil(procs / group)
    # When all start together, a level takes one miss on the way up and two on the way down, and each finalist
    # visits half of the groups. A try is two loads, so the patience lasts twice that long. That also covers
    # the slowest fair run, with two misses a level each way and one announcer.
    misses = 3 * levels + math.ceil(groups / 2)
    own = {"tournament_group": group, "tournament_patience": _HITS_IN_A_MISS * misses}
    return {**own, **gossip.TUNING.resolve(procs, given), **given}


TUNING = Tuning(_CONSTANTS, _complete)
