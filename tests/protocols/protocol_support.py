"""Simulated runs that a test can look inside, at the default constants unless it gives others."""

from functools import cache, cached_property

import numpy as np

from shmcons.catalogue.setups import from_instance
from shmcons.protocols.binary.constants import Constants
from shmcons.protocols.binary.registry import Instance, build
from shmcons.registers.port import Port
from shmcons.runs.plan import choose_entrants
from shmcons.sim.engine import Simulation
from shmcons.sim.registry import make_scheduler

PROCS = 16
SPLIT = (0, 1) * (PROCS // 2)
STARVED = dict(clock_arrays=1, clock_cells=2, clock_sample=1, coins=1, vote_cells=4, vote_sample=1)  # noqa: C408


class Run:
    def __init__(self, instance, inputs, schedule="lockstep", seed=0, memory="sc", restart=0):
        self.regions = {region.name: region for region in instance.regions}
        entrants = choose_entrants(list(inputs), seed, instance.typical_steps, restart=restart)

        def play(journal):
            scheduler = make_scheduler(schedule)[1]
            return Simulation(
                from_instance(instance), entrants, scheduler, seed, memory, False, journal
            ).run()

        self.play, outcome = play, play(None)
        self.attempts = outcome.attempts
        assert all(attempt.fault or attempt.decision is not None for attempt in self.attempts)
        self.decisions = {attempt.decision for attempt in self.attempts} - {None}
        self.fallbacks = sum(attempt.fell_back for attempt in self.attempts)
        self.words = np.frombuffer(outcome.memory, np.int64)

    @cached_property
    def events(self):
        """Listening is slow, so it takes a second run."""
        events = []
        self.play(lambda *event: events.append(event))
        return events

    def __getitem__(self, name):
        """A region's final words, in its shape."""
        region = self.regions[name]
        return self.words[list(region)].reshape(region.shape)

    def accesses(self, name, kinds=("load", "store")):
        """(seat, index in the region, word), in order of time."""
        region = self.regions[name]
        indices = dict(zip(region, np.ndindex(region.shape), strict=True))
        return [
            (seat, indices[address], word)
            for seat, kind, address, word in self.events
            if kind in kinds and address in indices
        ]

    def stores(self, name):
        return self.accesses(name, ["store"])


@cache
def run(inputs=SPLIT, schedule="lockstep", seed=0, protocol="aumann-bender", memory="sc", restart=0, **sizes):
    return Run(build(protocol, len(inputs), Constants(**sizes)), inputs, schedule, seed, memory, restart)


def run_part(propose, layout, inputs, schedule, seed):
    instance = Instance("part", len(inputs), {}, tuple(layout.regions), propose, "interpreted", 10, 10**6)
    return Run(instance, inputs, schedule, seed)


def constants(**sizes):
    return Constants(**sizes).resolve(PROCS)


def fresh_port(layout, seed=0):
    return Port(bytearray(8 * layout.words), seed)
