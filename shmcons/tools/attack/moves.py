"""Which schedules to try: an opening that aims at every region, then variations on the best so far."""

from collections.abc import Iterator, Sequence
from random import Random

import numpy as np

from shmcons.protocols.binary.roles import CHOICE, CLOCK, COINS, MATCHES, QUORUM, SUMS, VOTES, WRITE_ONCE
from shmcons.registers.layout import Region
from shmcons.runs.report import Report
from shmcons.sim.registry import BASES, GateText, split_schedule
from shmcons.sim.targets import BLOCKING, target_for

_MOST_GATES = 3
# The schedules that try to drive a protocol off its main path, by the role of the region that they need.
_DERAILING = {
    MATCHES: ["stampede", "depose", "ambush", "depose/announced=50"],
    CHOICE: ["split"],
    QUORUM: ["echo"],
    WRITE_ONCE: ["freeze"],
    VOTES: ["balance", "balance/guess=1"],
    COINS: ["freeze@B+balance"],
}
_DAWDLING = {SUMS: "dawdle", QUORUM: "dawdle/spare=25"}


class Moves:
    """It aims only at registers that some run has used."""

    def __init__(self, regions: Sequence[Region], random: Random) -> None:
        self.regions, self.random = regions, random
        self.roles = {region.role for region in regions}
        self.derailing = [name for role, names in _DERAILING.items() if role in self.roles for name in names]
        self.heat = {region.name: np.zeros(region.shape, np.int64) for region in regions}

    def learn(self, report: Report) -> None:
        for name, accesses in (report.accesses or {}).items():
            np.maximum(self.heat[name], accesses, out=self.heat[name])

    def used(self) -> list[Region]:
        """The hottest first."""
        used = [region for region in self.regions if self.heat[region.name].any()]
        return sorted(used, key=lambda region: -self.heat[region.name].max())

    def opening(self, for_hot_spot: bool) -> list[str]:
        """The likeliest first, since a large run leaves time for few."""
        plain = ["hold", "wave", "random", "pct", "timesliced", "solo"]
        reachable = self.regions if MATCHES in self.roles else self.used()
        piles = [f"pile@{region.name}{BLOCKING}" for region in reachable if region.role == QUORUM]
        aimed = [*piles, *self.at_each_region(), "pile"]
        slowed = [name for role, name in _DAWDLING.items() if role in self.roles]
        if MATCHES in self.roles:  # nobody comes to the slow path unless driven there
            behind = [f"stampede+{name}" for name in (*slowed, *_DERAILING[QUORUM], *piles)]
            return [*_DERAILING[MATCHES], *behind, *plain, *aimed[len(piles) :]]
        if not for_hot_spot:
            return [*self.derailing, *plain, *aimed]
        # A protocol that is derailed ends in the race, where all read one seat's register.
        race = [f"trap@{target_for(region, 0)}+" for region in self.regions if region.stage == "race"]
        derailed = ["".join([*race[-1:], name]) for name in self.derailing]
        return [*slowed, *derailed[:2], *aimed, *derailed[2:], *plain]

    def at_each_region(self) -> Iterator[str]:
        pile = "dawdle" if CLOCK in self.roles else "pile"
        for gate, where in (pile, "row"), ("trap", "first"), ("trap", "last"), ("split", "all"):
            for region in self.used():
                heat = self.heat[region.name]
                used = np.argwhere(heat)
                row = np.unravel_index(heat.argmax(), heat.shape)[: min(1, heat.ndim - 1)]
                indices = {"row": row, "first": used[0], "last": used[-1], "all": ()}[where]
                yield f"{gate}@{target_for(region, *map(int, indices))}"

    def vary(self, schedule: str) -> str:
        """One change: of a gate, its settings, the gates' number or order, the base, or only the seed."""
        random = self.random
        try:
            gates, base = split_schedule(schedule)
            tunable = [at for at, gate in enumerate(gates) if gate.find_class().settings()]
        except ValueError:  # a scheduler that has no parts
            return schedule
        changes = ["seed", "aim", "aim", "add", "add", "drop", "base", "afresh", "afresh"]
        change = random.choice(changes + ["tune"] * 5 * bool(tunable)) if self.used() else "seed"
        if change == "afresh":
            gates, base = [self.any_gate()], None
        elif change == "base":
            base = random.choice([*BASES])
        elif change == "tune":
            at = random.choice(tunable)
            gates[at] = self.tuned(gates[at])
        elif change == "add" and len(gates) < _MOST_GATES:
            gates.insert(len(gates) if random.random() < 0.8 else 0, self.any_gate())
        elif change == "drop" and gates:
            del gates[random.randrange(len(gates))]
        elif change == "aim" and gates:
            at = random.randrange(len(gates))
            name = (gates[at].target or "").partition("[")[0]
            same = [region for region in self.used() if region.name == name]
            gates[at] = self.gate_at(random.choice(same or self.used()))
        return "+".join([*map(str, gates), *filter(None, [base])]) or "lockstep"

    def tuned(self, gate: GateText) -> GateText:
        name, setting = self.random.choice([*gate.find_class().settings().items()])
        given = dict(gate.settings)
        moved = self.random.gauss(given.get(name, setting), (setting.most - setting.least) / 6 + 1)
        given[name] = min(max(round(moved), setting.least), setting.most)
        return gate._replace(settings=tuple(given.items()))

    def any_gate(self) -> GateText:
        if self.derailing and self.random.random() < 0.2:
            return split_schedule(self.random.choice(self.derailing))[0][0]
        return self.gate_at(self.random.choice(self.used()))

    def gate_at(self, region: Region) -> GateText:
        random = self.random
        timed = ["dawdle", "dawdle", "freeze"] * (CLOCK in self.roles) + ["dawdle"] * (QUORUM in self.roles)
        name = random.choice(["trap", "trap", "pile", "pile", "split", "wave", *timed])
        if region.role == QUORUM and random.random() < 0.4:
            return GateText(name, region.name + BLOCKING)
        heat = self.heat[region.name]
        totals = heat.cumsum()  # a register is drawn in proportion to its accesses
        register = np.unravel_index(totals.searchsorted(random.randrange(totals[-1]), "right"), heat.shape)
        depth = heat.ndim if name == "trap" and random.random() < 0.8 else random.randrange(max(heat.ndim, 1))
        return GateText(name, target_for(region, *map(int, register[:depth])))
