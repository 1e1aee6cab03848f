"""The monitor's own source under simulated time, with delays, cuts, stalls and crashes.

A run is a function of its scenario. Time is in ticks, and a member's step takes none.
"""

import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise, permutations
from typing import NamedTuple

from shmcons.timeliness.graphs import Edge, Graph
from shmcons.timeliness.member import Member
from shmcons.timeliness.plan import Plan

DELTA, PERIOD = 12, 4
CUT = 2**40

_EPOCH = 1000  # time 0 means "never" to the core


class Delay(NamedTuple):
    """What is sent on `edge` from this tick on takes this many ticks."""

    tick: int
    edge: Edge
    ticks: int


@dataclass
class Scenario:
    plan: Plan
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


class Step(NamedTuple):
    tick: int
    seat: int
    graph: Graph
    board_writes: int


class _Words:
    def __init__(self, plan: Plan) -> None:
        self._words = [0] * plan.words
        self._board_stop = plan.clocks.stop
        self.board_writes = 0

    def load(self, address: int) -> int:
        return self._words[address]

    def store(self, address: int, word: int) -> None:
        self.board_writes += address < self._board_stop
        self._words[address] = word

    def fence(self) -> None:
        pass


def steps(scenario: Scenario) -> Iterator[Step]:
    """Each step of each member, with the graph that it then holds."""
    plan, draw = scenario.plan, random.Random(scenario.seed)
    memory = _Words(plan)
    members = [Member(memory, plan, seat) for seat in range(plan.procs)]
    phases = [draw.randrange(plan.period) for _ in members]
    skews = [0 if plan.gamma is None else draw.randrange(10**6) for _ in members]
    delays = defaultdict(list)
    for delay in scenario.delays:
        delays[delay.tick].append(delay)

    for tick in range(scenario.ticks):
        for _, (sender, receiver), ticks in delays.get(tick, ()):
            members[sender].senders[receiver].delay = ticks
        for seat, member in enumerate(members):
            if tick % plan.period != phases[seat] or tick >= scenario.crashes.get(seat, scenario.ticks):
                continue
            if any(tick in stall for stall in scenario.stalls.get(seat, ())):
                continue
            now, written = _EPOCH + tick + skews[seat], memory.board_writes
            member.step(now, wire=_EPOCH + tick)
            graph = member.overlay(now, scenario.family, *scenario.ends).graph
            yield Step(tick, seat, graph, memory.board_writes - written)


def planted(procs: int, family: str, seed: int, *, lazy: bool = False, clockless: bool = False) -> Scenario:
    """Random faults around one graph of the family, which is timely once a first spell of chaos is over."""
    draw = random.Random(f"{procs} {family} {seed}")
    gamma = procs * (DELTA + PERIOD) if clockless else None
    plan = Plan(procs, DELTA, PERIOD, gamma=gamma, lazy=lazy)
    too_late = DELTA + (gamma or 0) + 3 * PERIOD
    # A lazy monitor learns of one bad link at a time, and only at that link's next spike.
    calm, spike_gap = 4 * too_late, 2 * too_late
    scenario = Scenario(plan, 2 * calm + spike_gap * (procs * procs if lazy else 6), family, seed=seed)

    order = draw.sample(range(procs), procs)
    correct = order[: draw.randint(2, procs)]
    scenario.crashes = {seat: draw.randrange(calm) for seat in order[len(correct) :]}
    for seat in order:
        start = draw.randrange(calm - 2 * too_late)
        scenario.stalls[seat] = [range(start, start + draw.randrange(2 * too_late))]

    timely = _plant(family, correct, draw)
    if family == "path":
        scenario.ends = correct[0], correct[-1]
    if clockless and family in ("path", "tree"):  # pings need a way back
        timely |= {(receiver, sender) for sender, receiver in timely}

    for sender, receiver in permutations(range(procs), 2):
        edge = (sender, receiver)
        kind = "timely" if edge in timely else draw.choice(["timely", "spiky", "spiky", "slow", "cut"])
        usual = too_late if kind == "slow" else draw.randint(0, DELTA)
        scenario.delays.append(Delay(0, edge, usual))
        last_spike = {"timely": calm - 2 * too_late, "spiky": scenario.ticks}.get(kind, 0)
        for tick in range(draw.randrange(1, spike_gap), last_spike, spike_gap):
            scenario.delays += [Delay(tick, edge, too_late), Delay(tick + PERIOD, edge, usual)]
        if kind == "cut":
            scenario.delays.append(Delay(draw.randrange(1, calm), edge, CUT))
        if receiver in correct and (kind != "timely" or sender not in correct):
            scenario.untimely.add(edge)
    return scenario


def broken_promises(scenario: Scenario, late_steps: list[Step]) -> set[str]:
    """Which guarantees fail over these steps, taken after the run should have settled."""
    correct, graphs = scenario.correct, {step.graph for step in late_steps}
    edges = {edge for graph in graphs for edge in graph.edges}
    spanning = scenario.family == "path" or all(graph.nodes >= correct for graph in graphs)
    kept = {
        "agreement": len(graphs) == 1 and {step.seat for step in late_steps} == correct,
        "validity": spanning and not edges & scenario.untimely,
        "dicut": not any(sender not in correct and receiver in correct for sender, receiver in edges),
        "exactness": scenario.family in ("path", "tree") or all(graph.nodes == correct for graph in graphs),
        "silence": not scenario.plan.lazy or not any(step.board_writes for step in late_steps),
    }
    return {promise for promise, held in kept.items() if not held}


def _plant(family: str, seats: list[int], draw: random.Random) -> set[Edge]:
    if family in ("path", "ring"):
        return set(pairwise(seats + seats[:1] * (family == "ring")))
    outward = {(draw.choice(seats[:index]), seats[index]) for index in range(1, len(seats))}
    inward = {(seats[index], draw.choice(seats[:index])) for index in range(1, len(seats))}
    return outward | inward if family == "mesh" else outward
