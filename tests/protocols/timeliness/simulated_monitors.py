"""The monitor's own source under simulated time, with delays, cuts, stalls and crashes.

A run is a function of its experiment. Time is in ticks, and a member's step takes none.
"""

import random
from collections import deque
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, pairwise, permutations
from typing import NamedTuple

from shmcons.algorithms.base import Algorithm
from shmcons.algorithms.port import AlgorithmPort
from shmcons.protocols.timeliness.graphs import Edge, TimelyGraph
from shmcons.protocols.timeliness.member import Member
from shmcons.protocols.timeliness.plan import MonitorPlan
from shmcons.registers.layout import Layout
from shmcons.runs.simulate import simulate
from shmcons.sim.scheduler import Scheduler

DELTA, PERIOD = 12, 4
CUT = 2**40

_EPOCH = 1000  # time 0 means "never" to the core


class Delay(NamedTuple):
    """What is sent on `edge` from this tick on takes this many ticks."""

    tick: int
    edge: Edge
    ticks: int


@dataclass
class Experiment:
    plan: MonitorPlan
    ticks: int
    family: str = "tree"
    ends: tuple[int | None, int | None] = (None, None)
    """A path's source and target."""
    seed: int = 0
    """For the members' phases and, where they share no clock, their clocks."""
    delays: list[Delay] = field(default_factory=list)
    stalls: dict[int, list[range]] = field(default_factory=dict)
    crashes: dict[int, int] = field(default_factory=dict)
    untimely: set[Edge] = field(default_factory=set)
    """The links that never stop breaking the approximator's upper bound."""

    @property
    def correct(self) -> set[int]:
        return set(range(self.plan.procs)) - self.crashes.keys()


class Sample(NamedTuple):
    """A member's step, and the graph that it then holds."""

    tick: int
    seat: int
    graph: TimelyGraph
    board_writes: int


class _Members(Algorithm):
    """Each member loads TURN to wait for its next tick, and then takes a whole step."""

    max_steps = 1 << 62

    def __init__(
        self, procs: int, layout: Layout, experiment: Experiment, ticks: list[list[int]], skews: list[int]
    ) -> None:
        self.experiment, self.ticks, self.skews = experiment, ticks, skews
        layout.add("MONITOR", experiment.plan.words)
        self.turn = layout.add("TURN", 1)

    def process(self, port: AlgorithmPort, seat: int) -> tuple[Sample, ...]:
        experiment, samples = self.experiment, []
        memory = _CountingMemory(port, experiment.plan.clocks.stop)
        member = Member(memory, experiment.plan, seat)
        delays = deque(
            sorted((each for each in experiment.delays if each.edge[0] == seat), key=lambda each: each.tick)
        )
        for tick in self.ticks[seat]:
            port.load(self.turn[0])
            while delays and delays[0].tick <= tick:
                delay = delays.popleft()
                member.senders[delay.edge[1]].delay = delay.ticks
            now, written = _EPOCH + tick + self.skews[seat], memory.board_writes
            member.step(now, wire=_EPOCH + tick)
            graph = member.overlay(now, experiment.family, *experiment.ends).graph
            samples.append(Sample(tick, seat, graph, memory.board_writes - written))
        return tuple(samples)


class _CountingMemory:
    def __init__(self, port: AlgorithmPort, board_stop: int) -> None:
        self.load, self.fence, self._store = port.load, port.fence, port.store
        self._board_stop, self.board_writes = board_stop, 0

    def store(self, address: int, word: int) -> None:
        self.board_writes += address < self._board_stop
        self._store(address, word)


class _Clockwork(Scheduler):
    def __init__(self, ticks: list[list[int]]) -> None:
        self._ticks = ticks

    def start(self) -> None:
        turns = sorted((tick, seat) for seat, ticks in enumerate(self._ticks) for tick in ticks)
        self._joining, self._turns = list(self.view.runnable), (seat for _, seat in turns)
        self._seat, self._turn = 0, self.view.regions[-1].start

    def pick(self) -> int:
        while self.view.kind[self._seat] is None or self.view.address[self._seat] == self._turn:
            if not self._joining:
                self._seat = next(self._turns)
                break
            self._seat = self._joining.pop()
        return self._seat


def steps(experiment: Experiment) -> list[Sample]:
    """Each step of each member, in order of time."""
    plan, draw = experiment.plan, random.Random(experiment.seed)
    phases = [draw.randrange(plan.period) for _ in range(plan.procs)]
    skews = [0 if plan.gamma is None else draw.randrange(10**6) for _ in phases]
    ticks = [
        [
            tick
            for tick in range(
                phase, min(experiment.crashes.get(seat, experiment.ticks), experiment.ticks), plan.period
            )
            if not any(tick in stall for stall in experiment.stalls.get(seat, ()))
        ]
        for seat, phase in enumerate(phases)
    ]
    members = partial(_Members, experiment=experiment, ticks=ticks, skews=skews)
    report = simulate(protocol=members, procs=plan.procs, schedule=_Clockwork(ticks), seed=0, trace=False)
    return sorted(chain(*report.results), key=lambda sample: sample[:2])


def planted(procs: int, family: str, seed: int, *, lazy: bool = False, clockless: bool = False) -> Experiment:
    """Random faults around one graph of the family, which is timely once a first spell of chaos is over."""
    draw = random.Random(f"{procs} {family} {seed}")
    gamma = procs * (DELTA + PERIOD) if clockless else None
    plan = MonitorPlan(procs, DELTA, PERIOD, gamma=gamma, lazy=lazy)
    too_late = DELTA + (gamma or 0) + 3 * PERIOD
    # A lazy monitor learns of one bad link at a time, and only at that link's next spike.
    calm, spike_gap = 4 * too_late, 2 * too_late
    experiment = Experiment(plan, 2 * calm + spike_gap * (procs * procs if lazy else 6), family, seed=seed)

    order = draw.sample(range(procs), procs)
    correct = order[: draw.randint(2, procs)]
    experiment.crashes = {seat: draw.randrange(calm) for seat in order[len(correct) :]}
    for seat in order:
        start = draw.randrange(calm - 2 * too_late)
        experiment.stalls[seat] = [range(start, start + draw.randrange(2 * too_late))]

    timely = _plant(family, correct, draw)
    if family == "path":
        experiment.ends = correct[0], correct[-1]
    if clockless and family in ("path", "tree"):  # pings need a way back
        timely |= {(receiver, sender) for sender, receiver in timely}

    for sender, receiver in permutations(range(procs), 2):
        edge = (sender, receiver)
        kind = "timely" if edge in timely else draw.choice(["timely", "spiky", "spiky", "slow", "cut"])
        usual = too_late if kind == "slow" else draw.randint(0, DELTA)
        experiment.delays.append(Delay(0, edge, usual))
        last_spike = {"timely": calm - 2 * too_late, "spiky": experiment.ticks}.get(kind, 0)
        for tick in range(draw.randrange(1, spike_gap), last_spike, spike_gap):
            experiment.delays += [Delay(tick, edge, too_late), Delay(tick + PERIOD, edge, usual)]
        if kind == "cut":
            experiment.delays.append(Delay(draw.randrange(1, calm), edge, CUT))
        if receiver in correct and (kind != "timely" or sender not in correct):
            experiment.untimely.add(edge)
    return experiment


def broken_promises(experiment: Experiment, late_steps: list[Sample]) -> set[str]:
    """Which guarantees fail over these steps, taken after the run should have settled."""
    correct, graphs = experiment.correct, {step.graph for step in late_steps}
    edges = {edge for graph in graphs for edge in graph.edges}
    spanning = experiment.family == "path" or all(graph.nodes >= correct for graph in graphs)
    kept = {
        "agreement": len(graphs) == 1 and {step.seat for step in late_steps} == correct,
        "validity": spanning and not edges & experiment.untimely,
        "dicut": not any(sender not in correct and receiver in correct for sender, receiver in edges),
        "exactness": experiment.family in ("path", "tree") or all(graph.nodes == correct for graph in graphs),
        "silence": not experiment.plan.lazy or not any(step.board_writes for step in late_steps),
    }
    return {promise for promise, held in kept.items() if not held}


def _plant(family: str, seats: list[int], draw: random.Random) -> set[Edge]:
    if family in ("path", "ring"):
        return set(pairwise(seats + seats[:1] * (family == "ring")))
    outward = {(draw.choice(seats[:index]), seats[index]) for index in range(1, len(seats))}
    inward = {(seats[index], draw.choice(seats[:index])) for index in range(1, len(seats))}
    return outward | inward if family == "mesh" else outward
