"""Protocols by name. Drivers are handed an Instance, and know no protocol by name."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

from shmcons.arguments import MAX_PROCS, whole
from shmcons.protocols.binary.aumann_bender import tuning as aumann_bender
from shmcons.protocols.binary.aumann_bender.protocol import AumannBender
from shmcons.protocols.binary.coin import SharedCoin
from shmcons.protocols.binary.conciliator import Conciliator
from shmcons.protocols.binary.constants import NAMES, Constants
from shmcons.protocols.binary.gossip import tuning as gossip
from shmcons.protocols.binary.gossip.protocol import Gossip
from shmcons.protocols.binary.lean import Lean
from shmcons.protocols.binary.race import Race
from shmcons.protocols.binary.roles import MATCHES
from shmcons.protocols.binary.tournament import tuning as tournament
from shmcons.protocols.binary.tournament.protocol import Tournament
from shmcons.protocols.binary.tuning import MAX_WORDS, NO_CONSTANTS, RIVAL_ROUNDS, Tuning
from shmcons.registers.layout import Layout, Region
from shmcons.registers.port import ENGINE, Port, Proposer

DEFAULT = "aumann-bender"

# Each round ends the race with probability 1/10 or more, so a process that lasts this many has hung.
_RACE_ROUNDS = 200
_SPARE_STEPS = 100_000  # where no budget bounds the random walks of the main path
_NOT_LOOPS = {"budget", "gossip_priorities", "gossip_values", "tournament_group", "tournament_patience"}


class Instance(NamedTuple):
    """One protocol, laid out for one number of processes."""

    name: str
    procs: int
    constants: dict[str, int]
    """Its own, and no other protocol's."""
    regions: tuple[Region, ...]
    propose: Callable[[Port, int, int], int]  # (port, value, seat) -> value
    engine: str
    typical_steps: int
    """About how many steps each process takes when all overlap. Faults are aimed within it."""
    max_steps: int
    """A process that takes more steps than this has hung."""
    values: int = 2
    """It agrees on a whole number below this. The compiled protocols check no input."""

    @property
    def words(self) -> int:
        return self.regions[-1].stop if self.regions else 0

    @property
    def is_sparse(self) -> bool:
        """Whether most of its registers are a slow path, which a fair run never touches."""
        return any(region.role == MATCHES for region in self.regions)


class BuiltIn(NamedTuple):
    lay_out: Callable[[int, Layout, dict[str, int]], tuple[Proposer, int]]
    """(procs, layout, its own constants) -> the protocol and its typical steps."""
    tuning: Tuning


class _BoundedLayout(Layout):
    """Refuses the first region past the limit, before an address can overflow a C long."""

    def add(self, name: str, *shape: int, **labels: Any) -> Region:
        region = super().add(name, *shape, **labels)
        if self.words > MAX_WORDS:
            raise ValueError(f"that needs at least {self.words:,} registers, and the limit is {MAX_WORDS:,}")
        return region


def _race(procs: int, layout: Layout, ending: str = "") -> Race:
    return Race(procs, layout, SharedCoin(procs, layout, ending), ending=ending)


def _aumann_bender(procs: int, layout: Layout, constants: dict[str, int]) -> tuple[Proposer, int]:
    protocol = AumannBender(procs, layout, constants, lambda: _race(procs, layout))
    return protocol, min(3 * procs + constants["budget"], 10 * layout.words // procs + 500)


def _gossip(procs: int, layout: Layout, constants: dict[str, int]) -> tuple[Proposer, int]:
    return _lay_out_gossip(procs, layout, constants), _gossips_steps(procs, layout, constants)


def _tournament(procs: int, layout: Layout, constants: dict[str, int]) -> tuple[Proposer, int]:
    protocol = Tournament(procs, layout, constants, partial(_lay_out_gossip, procs, layout, constants))
    fast_path = 8 * procs.bit_length() + 2 * procs // constants["tournament_group"]
    return protocol, fast_path + _gossips_steps(procs, layout, constants)


def _lay_out_gossip(procs: int, layout: Layout, constants: dict[str, int]) -> Proposer:
    return Gossip(layout, constants, partial(_race, procs, layout))


def _gossips_steps(procs: int, layout: Layout, constants: dict[str, int]) -> int:
    return 8 * layout.words // (procs * max(constants["gossip_rounds"], 1)) + 10


def _aspnes_herlihy(procs: int, layout: Layout, constants: dict[str, int]) -> tuple[Proposer, int]:
    return _race(procs, layout), 4 * procs + 4


def _conciliator(procs: int, layout: Layout, constants: dict[str, int]) -> tuple[Proposer, int]:
    return Conciliator(procs, layout, constants["rival_rounds"], _race(procs, layout)), 10


def _lean(procs: int, layout: Layout, constants: dict[str, int]) -> tuple[Proposer, int]:
    return Lean(layout, constants["rival_rounds"], _race(procs, layout)), 12


BUILT_IN = {
    DEFAULT: BuiltIn(_aumann_bender, aumann_bender.TUNING),
    "gossip": BuiltIn(_gossip, gossip.TUNING),
    "tournament": BuiltIn(_tournament, tournament.TUNING),
    "aspnes-herlihy": BuiltIn(_aspnes_herlihy, NO_CONSTANTS),
    "conciliator": BuiltIn(_conciliator, RIVAL_ROUNDS),
    "lean": BuiltIn(_lean, RIVAL_ROUNDS),
}


def check_built_in(name: Any) -> str:
    if not isinstance(name, str):
        raise TypeError(f"protocol must be a name, not {name!r}")
    if name not in BUILT_IN:
        raise ValueError(f"there is no built-in protocol {name!r}; choose from {', '.join(BUILT_IN)}")
    return name


def build(name: str, procs: int, constants: Constants) -> Instance:
    return _built_in(check_built_in(name), whole("procs", procs, 1, MAX_PROCS), constants)


def takes_many_values(name: str) -> bool:
    return "gossip_values" in BUILT_IN[check_built_in(name)].tuning.constants


def with_values(name: str, constants: Constants, values: int) -> Constants:
    """For agreeing on numbers below `values`, if this protocol can and the caller has not said how many."""
    if not takes_many_values(name):
        return constants
    return replace(constants, gossip_values=constants.gossip_values or max(values, 2))


def rebuild(name: Any, procs: Any, recorded: Any) -> Instance:
    """A built-in protocol as a block records it; a ValueError or TypeError if this release cannot run that.

    Other protocols' constants, which the first blocks record too, are ignored. An unknown one is refused:
    it may be this protocol's own, from a later release.
    """
    tuning, procs = BUILT_IN[check_built_in(name)].tuning, whole("procs", procs, 1, MAX_PROCS)
    if not isinstance(recorded, Mapping) or recorded.keys() - {*NAMES, *tuning.constants}:
        raise ValueError("this release does not know all of these constants")
    return _lay_out(name, procs, tuning.recall(procs, recorded))


@lru_cache(maxsize=64)
def _built_in(name: str, procs: int, overrides: Constants) -> Instance:
    return _lay_out(name, procs, BUILT_IN[name].tuning.resolve(procs, overrides.overrides()))


def _lay_out(name: str, procs: int, constants: dict[str, int]) -> Instance:
    layout = _BoundedLayout()
    protocol, typical = BUILT_IN[name].lay_out(procs, layout, constants)
    # A budget is looked at once a round, and a round's steps are a small product of constants.
    longest_round = layout.words * max([16, *(constants[key] for key in constants.keys() - _NOT_LOOPS)])
    values = constants.get("gossip_values", 2)
    races = (values - 1).bit_length() * _RACE_ROUNDS * procs * procs * (procs.bit_length() + 8)
    waiting = 2 * constants.get("tournament_patience", 0)
    most = min(constants.get("budget", _SPARE_STEPS) + waiting + longest_round + races, 1 << 62)
    regions = tuple(layout.regions)
    return Instance(name, procs, constants, regions, protocol.propose, ENGINE, typical, most, values)
