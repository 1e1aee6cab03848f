"""Which schedules to try: an opening that aims at every region, then variations on the best so far."""

from collections.abc import Iterator, Sequence
from random import Random

import numpy as np

from shmcons.protocols.binary.roles import CHOICE, QUORUM, VOTES
from shmcons.registers.layout import Region
from shmcons.runs.report import Report
from shmcons.sim.gates import GATES
from shmcons.sim.registry import BASES
from shmcons.sim.targets import BLOCKING, target_for

_MOST_GATES = 3


class Moves:
    """It aims only at registers that some run has used."""

    def __init__(self, regions: Sequence[Region], random: Random) -> None:
        self.regions, self.random = regions, random
        self.roles = {region.role for region in regions}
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
        plain = ["hold", *["balance"] * (VOTES in self.roles), "wave", "random", "pct", "timesliced", "solo"]
        aimed = [*(f"pile@{target}" for target in self.blocking_sets()), *self.at_each_region(), "pile"]
        ordered = [*aimed, *plain] if for_hot_spot else [*plain, *aimed]
        return list(dict.fromkeys(["split"] * (CHOICE in self.roles) + ordered))

    def blocking_sets(self) -> list[str]:
        return [region.name + BLOCKING for region in self.used() if region.role == QUORUM]

    def at_each_region(self) -> Iterator[str]:
        for gate, where in ("pile", "row"), ("trap", "first"), ("trap", "last"), ("split", "all"):
            for region in self.used():
                heat = self.heat[region.name]
                used = np.argwhere(heat)
                row = np.unravel_index(heat.argmax(), heat.shape)[: min(1, heat.ndim - 1)]
                indices = {"row": row, "first": used[0], "last": used[-1], "all": ()}[where]
                yield f"{gate}@{target_for(region, *map(int, indices))}"

    def vary(self, schedule: str) -> str:
        """One change: of a gate, of the gates' number or order, of the base, or of nothing but the seed."""
        random, gates = self.random, schedule.split("+")
        base = gates.pop() if gates[-1] in BASES else "lockstep"
        if any(gate.partition("@")[0] not in GATES for gate in gates) or not self.used():
            return schedule  # the caller's own
        change = random.choice(["seed", "aim", "aim", "add", "add", "drop", "base", "afresh", "afresh"])
        if change == "afresh":
            gates, base = [self.any_gate(random.choice(self.used()))], "lockstep"
        elif change == "base":
            base = random.choice([name for name in BASES if name != "balance" or VOTES in self.roles])
        elif change == "add" and len(gates) < _MOST_GATES:
            place = len(gates) if random.random() < 0.8 else 0
            gates.insert(place, self.any_gate(random.choice(self.used())))
        elif change == "drop" and gates:
            del gates[random.randrange(len(gates))]
        elif change == "aim" and gates:
            at = random.randrange(len(gates))
            name = gates[at].partition("@")[2].partition("[")[0]
            same = [region for region in self.used() if region.name == name]
            gates[at] = self.any_gate(random.choice(same or self.used()))
        return "+".join(gates if gates and base == "lockstep" else [*gates, base])

    def any_gate(self, region: Region) -> str:
        random = self.random
        gate = random.choice(["trap", "trap", "pile", "pile", "split", "wave"])
        if region.role == QUORUM and random.random() < 0.4:
            return f"{gate}@{region.name}{BLOCKING}"
        heat = self.heat[region.name]
        totals = heat.cumsum()  # a register is drawn in proportion to its accesses
        register = np.unravel_index(totals.searchsorted(random.randrange(totals[-1]), "right"), heat.shape)
        depth = heat.ndim if gate == "trap" and random.random() < 0.8 else random.randrange(max(heat.ndim, 1))
        return f"{gate}@{target_for(region, *map(int, register[:depth]))}"
