"""Exact odds of the smallest coins and conciliators, for two processes, against both adversaries."""

import shmcons
from claims.page import Study, Tables, markdown
from claims.race import Toss
from shmcons.checker.callbacks import CallbackProposer
from shmcons.protocols.binary.aumann_bender.procedure import work
from shmcons.protocols.binary.aumann_bender.weak_coins import WeakCoins
from shmcons.protocols.binary.cells import EMPTY, ONE
from shmcons.protocols.binary.conciliator import Conciliator
from shmcons.protocols.binary.gossip.rumours import Rumours


class ConciliatorRound(shmcons.Algorithm):
    """Seat i brings the bit i, and returns the bit that it leaves the round with."""

    def __init__(self, procs, layout):
        self.round = Conciliator(procs, layout, 1, CallbackProposer(lambda port, bit, seat: bit))

    def process(self, port, seat):
        return self.round.propose(port.raw, seat, seat)


class WeakCoin(shmcons.Algorithm):
    """One butterfly of two cells. Each process tries one cell of each level, and reads a random output."""

    def __init__(self, procs, layout):
        sizes = shmcons.Constants(coins=1, coin_cells=2, coin_odds=3, coin_input_fills=1, coin_fills=1)
        self.coins = WeakCoins(layout, sizes.resolve(procs))

    def process(self, port, seat):
        for level in 0, 1:
            work(self.coins, port.raw, level, 0, seat)
        return int(port.load_any(self.coins.outputs, 2) == ONE)


class Rumour(shmcons.Algorithm):
    """One level of two cells. Each process visits once, listens once, and keeps its bit if it hears none."""

    def __init__(self, procs, layout):
        sizes = shmcons.Constants(
            gossip_rounds=1, gossip_levels=1, gossip_cells=2, gossip_sample=1, gossip_priorities=4
        )
        self.rumours = Rumours(layout, sizes.resolve(procs))

    def process(self, port, seat):
        origin = self.rumours.origin_of(0)
        self.rumours.visit(port.raw, origin, 0, seat)
        heard = self.rumours.listen(port.raw, origin)
        return seat if heard == EMPTY else heard & 1


_EVENTS = {"both get 0": {(0, 0)}, "both get 1": {(1, 1)}, "they agree": {(0, 0), (1, 1)}}
_CASES = (
    ("The race's coin", Toss, ("both get 0", "both get 1")),
    ("A round of `conciliator`", ConciliatorRound, ("they agree",)),
    ("The smallest weak coin", WeakCoin, ("both get 0", "both get 1")),
    ("The smallest rumours", Rumour, ("they agree",)),
)


def measure(study: Study) -> Tables:
    rows = [
        [name, event, *(_least(algorithm, event, adversary) for adversary in ("strong", "value-oblivious"))]
        for name, algorithm, events in (_CASES[1:2] if study.quick else _CASES)
        for event in events
    ]
    return {"odds": markdown(["Part", "Event", "Sees values", "Sees no values"], rows)}


def _least(algorithm: type, event: str, adversary: str) -> str:
    found = shmcons.odds(algorithm, 2, event=_EVENTS[event].__contains__, adversary=adversary)
    if (least := found.least) is None:
        raise SystemExit(f"{algorithm.__name__}: {found.reason}")
    return f"{least} = {float(least):.3f}" if least else "0"
