"""The machines against a plain tick-by-tick model, and against what is known of real ones."""

import dataclasses
from collections import defaultdict, deque
from random import Random

import pytest
from support import command_json

import shmcons
from shmcons.examples import CasConsensus, McsLock, TicketLock


def scripted(scripts, **region):
    class Scripted(shmcons.Algorithm):
        def __init__(self, procs, layout):
            self.words = layout.add("W", 24, **region)

        def process(self, port, seat):
            for writes, index in scripts[seat]:
                port.store(self.words[index], 1) if writes else port.load(self.words[index])

    return {"protocol": Scripted, "procs": len(scripts)}


def tick_by_tick(scripts, order, caches, cost, parallel_reads):
    """Each seat's finishing time, and the misses. Only the order of ties is the product's."""
    left, finished, misses = [deque(each) for each in scripts], [0] * len(scripts), 0
    holders, queues, served, asking = defaultdict(set), defaultdict(deque), [], list(order)

    def pending(seat):
        writes, address = left[seat][0]
        return writes, address // 8 if caches else address

    def is_exclusive(seat):
        return pending(seat)[0] or not parallel_reads

    def serve(line):
        while queues[line] and not any(is_exclusive(each) and pending(each)[1] == line for _, each in served):
            served.append((now + cost, queues[line].popleft()))

    def ask(seat):
        nonlocal misses
        if not left[seat]:
            finished[seat] = now
            return
        writes, line = pending(seat)
        if caches and (holders[line] == {seat} if writes else seat in holders[line]):
            left[seat].popleft()
            asking.append(seat)
        else:
            misses += 1
            queues[line].append(seat)
            serve(line)

    now = -1
    while served or asking:
        now += 1
        due, asking = asking, []
        for seat in due:
            ask(seat)
        while served and served[0][0] == now:
            seat = served.pop(0)[1]
            writes, line = pending(seat)
            holders[line] = {seat} if writes else holders[line] | {seat}
            left[seat].popleft()
            serve(line)
            ask(seat)
    return finished, misses if caches else None


@pytest.mark.slow
@pytest.mark.parametrize("parallel_reads", [False, True])
@pytest.mark.parametrize(("machine", "cost"), [("stall", None), ("coherent", 1), ("coherent", 7)])
def test_random_programs_take_as_long_as_tick_by_tick(machine, cost, parallel_reads):
    for seed in range(25):
        random = Random(seed)
        procs = random.choice([1, 2, 3, 4, 8, 70])
        scripts = [
            [(random.random() < 0.3, random.randrange(24)) for _ in range(random.randrange(1, 15))]
            for _ in range(procs)
        ]
        queue = shmcons.simulate(**scripted([[(1, 0)]] * procs), machine="stall", seed=seed).latencies
        order = sorted(range(procs), key=queue.__getitem__)
        report = shmcons.simulate(
            **scripted(scripts), machine=machine, miss_cost=cost, parallel_reads=parallel_reads, seed=seed
        )
        expected = tick_by_tick(scripts, order, machine == "coherent", cost or 1, parallel_reads)
        assert (report.latencies, report.misses) == expected and report.time == max(expected[0])


@pytest.mark.parametrize("procs", [1, 7, 200])
def test_one_compare_and_swap_takes_n_ticks_or_n_misses(procs):
    stalled, cached = (
        shmcons.simulate(protocol=CasConsensus, procs=procs, machine=each) for each in ("stall", "coherent")
    )
    assert (stalled.time, sorted(stalled.latencies)) == (procs, list(range(1, procs + 1)))
    assert (cached.time, cached.misses, cached.hot_spot) == (100 * procs, procs, cached.line_hot_spot)


class GuardedMcsLock(McsLock):
    """With nothing to do inside, each holder would leave before the next had joined the queue."""

    def __init__(self, procs, layout):
        super().__init__(procs, layout)
        self.data = layout.add("DATA", padded=True)[0]

    def release(self, port, seat):
        for _ in range(300):
            port.fetch_add(self.data, 1)
        super().release(port, seat)


def test_mcs_misses_do_not_grow_with_n_and_the_ticket_locks_do():
    """Mellor-Crummey and Scott, 1991."""
    mcs, ticket = (
        [shmcons.simulate(protocol=lock, procs=n, machine="coherent", seed=1).misses / n for n in (8, 64)]
        for lock in (GuardedMcsLock, TicketLock)
    )
    assert 6 <= min(mcs) <= max(mcs) <= 10, mcs
    assert ticket[1] >= 4 * ticket[0] and ticket[1] >= 64 / 3, ticket


def test_neighbours_on_a_line_miss_until_they_are_padded():
    scripts = [[(1, 0)] * 500, [(1, 1)] * 500]
    packed, padded = (
        shmcons.simulate(**scripted(scripts, padded=each), machine="coherent", miss_cost=10, seed=1)
        for each in (0, 1)
    )
    assert (padded.misses, padded.time, padded.line_hot_spot) == (2, 10 + 499, 1)
    # Whoever holds the line gets some ten hits in, while the other's miss is served.
    assert packed.misses > 1_000 / 15 and packed.time > 1.5 * padded.time
    assert (packed.hot_spot, packed.line_hot_spot) == (1, 2)


class Relay(shmcons.Algorithm):
    """The seats wait for their turns, while one that works writes next to the word that they watch."""

    atomics = True

    def __init__(self, procs, layout):
        self.turn, self.beside = layout.add("TURN")[0], layout.add("BESIDE")[0]
        self.own = layout.add("OWN", procs, padded=True)

    def process(self, port, seat):
        self.wait(port, lambda: self.is_my_turn(port, seat))
        for lap in range(3):
            for count in range(40):
                port.store(self.own[seat], count)
            port.store(self.beside, lap)
        port.store(self.turn, seat + 1)

    def is_my_turn(self, port, seat):
        return port.load(self.turn) == seat

    def wait(self, port, condition):
        tries = 0  # a loop that counts is never left aside
        while not condition():
            tries += 1


def plainly(self, port, condition):
    while not condition():
        pass


@pytest.mark.parametrize(
    "machine", ["stall", "coherent+miss_cost=20", "coherent+miss_cost=20+parallel_reads"]
)
@pytest.mark.parametrize("wait", [plainly, lambda self, port, condition: port.wait_until(condition)])
@pytest.mark.parametrize(
    "test", [Relay.is_my_turn, lambda self, port, seat: port.fetch_add(self.turn, 0) == seat]
)
def test_a_wait_is_charged_as_the_spin_itself(machine, wait, test):
    spinning = type("Spinning", (Relay,), {"is_my_turn": test})
    waiting = type("Waiting", (spinning,), {"wait": wait})
    for procs in 2, 5:
        spun, waited = (
            shmcons.simulate(protocol=each, procs=procs, machine=machine, seed=1)
            for each in (spinning, waiting)
        )
        assert (waited.latencies, waited.misses) == (spun.latencies, spun.misses)
        assert machine == "stall" or waited.work < spun.work


@pytest.mark.parametrize("machine", ["stall", "coherent"])
def test_waits_that_nobody_ends_are_reported(machine):
    class Hangs(Relay):
        max_steps, wait = 2_000, plainly

        def is_my_turn(self, port, seat):
            return port.fetch_add(self.turn, 0) == 2 * seat

    class Deadlocks(Hangs):
        def wait(self, port, condition):
            port.wait_until(condition)

    with pytest.raises(shmcons.ViolationError, match="deadlock") as caught:
        shmcons.simulate(protocol=Deadlocks, procs=4, machine=machine)
    assert caught.value.report.latencies == [caught.value.report.time, None, None, None]
    with pytest.raises(shmcons.IncompleteError, match="so it hangs"):
        shmcons.simulate(protocol=Hangs, procs=4, machine=machine)


def test_a_long_wait_is_no_hang():
    patient = type("Patient", (Relay,), {"max_steps": 600, "wait": plainly})
    assert shmcons.simulate(protocol=patient, procs=12, machine="stall", seed=1).time > 1_400


def test_spread_arrivals_meet_no_queue():
    report = shmcons.simulate(protocol=CasConsensus, procs=16, machine="coherent", spread=10**9, seed=1)
    assert report.latencies == [100] * 16 and 10**8 < report.time <= 10**9 + 100
    assert report.schedule == "coherent+spread=1000000000"


@pytest.mark.parametrize("machine", ["stall", "coherent"])
def test_a_saved_run_on_greenlets_takes_the_same_time_as_on_fibers(machine, tmp_path):
    quick, saved = (
        shmcons.simulate(procs=6, protocol="gossip", machine=machine, kill=1, restart=1, seed=1, save=path)
        for path in (None, tmp_path / "run.replay")
    )
    assert dataclasses.replace(quick, seconds=0) == dataclasses.replace(saved, seconds=0)
    assert quick.latencies.count(None) == 1 and quick.time == max(filter(None, quick.latencies))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"machine": "numa"}, "no machine 'numa'"),
        ({"machine": "stall", "schedule": "solo"}, "one or the other"),
        ({"machine": "stall", "miss_cost": 5}, "no caches"),
        ({"machine": "coherent", "miss_cost": 0}, "miss_cost"),
        ({"machine": "coherent", "spread": -1}, "spread"),
        ({"machine": "coherent", "memory": "tso"}, "must be 'sc'"),
        ({"machine": "coherent+hold"}, "'hold' is none of"),
        ({"spread": 5}, "setting of a machine"),
    ],
)
def test_what_makes_no_sense_is_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        shmcons.simulate(procs=2, **arguments)


@pytest.mark.slow
def test_the_commands_take_machines_and_a_sweep_tells_their_settings_apart(tmp_path):
    cas = ("--protocol", "shmcons.examples:CasConsensus", "--procs", 4)
    shown = command_json("simulate", *cas, "--machine", "Coherent", "--miss-cost", 7)
    assert (shown["time"], sorted(shown["latencies"]), shown["misses"]) == (28, [7, 14, 21, 28], 4)
    sweep = ("sweep", *cas, "--seeds", 1, "--out", tmp_path / "times.csv")
    first = command_json(*sweep, "--machines", "stall,coherent", "--schedule", "solo")
    assert [(row["schedule"], row["time"], row["latency"]) for row in first["rows"]] == [
        ("solo", None, None),
        ("stall", 4, 2),
        ("coherent", 400, 250),
    ]
    again = command_json(*sweep, "--machine", "coherent", "coherent+miss_cost=7")
    assert (again["kept"], [row["time"] for row in again["rows"]]) == (1, [400, 28])
