"""`require`, beside the definitions of Herlihy and Shavit on a machine that takes no shortcut."""

from collections import Counter
from random import Random

import pytest
from support import command, command_json, refusal

import shmcons
from shmcons import examples

PROPERTIES = "wait-free", "lock-free", "obstruction-free", "deadlock-free", "starvation-free"
GONE = None


def draw_listing(random):
    """A "retry" starts again unless it finds its word. A "bump" flips a bit, or starts again if it loses."""
    kinds = ["store", "store", "store", "spin", "retry", "retry", "bump"]
    return [
        (random.choice(kinds), random.randrange(2), random.randrange(2)) for _ in range(random.randint(1, 3))
    ]


def as_algorithm(listings):
    class Drawn(shmcons.Algorithm):
        atomics = True

        def __init__(self, procs, layout):
            layout.add("X", 2)

        def process(self, port, seat):
            line = 0
            while line < len(listings[seat]):
                kind, at, word = listings[seat][line]
                if kind == "store":
                    port.store(at, word)
                elif kind == "spin":
                    while port.load(at) != word:
                        pass
                elif kind == "retry" and port.load(at) != word:
                    line = -1
                elif kind == "bump":
                    while port.compare_and_swap(at, old := port.load(at), 1 - old) != old:
                        pass
                line += 1

    return Drawn


def naive_steps(listing, line, held, words):
    """Each (next process, next words, what happens)."""
    if line == len(listing):
        return [((0, None), words, "returns"), (GONE, words, "stops")]
    kind, at, word = listing[line]
    if kind == "bump" and held is None:
        return [((line, words[at]), words, "steps")]
    if kind == "store" or (kind == "bump" and held == words[at]):
        word = word if kind == "store" else 1 - held
        return [((line + 1, None), (*words[:at], word, *words[at + 1 :]), "steps")]
    has_found = kind != "bump" and words[at] == word
    return [((line + 1 if has_found else 0 if kind == "retry" else line, None), words, "steps")]


def naive_edges(listings):
    edges, pending = {}, [(((0, None),) * len(listings), (0, 0))]
    while pending:
        if (state := pending.pop()) not in edges:
            edges[state], (processes, words) = [], state
            for seat, process in enumerate(processes):
                for moved, after, what in naive_steps(listings[seat], *process, words) if process else ():
                    pending.append(((*processes[:seat], moved, *processes[seat + 1 :]), after))
                    edges[state].append((seat, what, pending[-1]))
    return edges


def can_circle(edges, is_allowed, duties):
    """Whether a cycle of allowed edges has a step of each seat in `duties(state)`."""
    reach = {}
    for start in edges:
        reach[start], pending = set(), [start]
        while pending:
            more = {to for *edge, to in edges[pending.pop()] if is_allowed(*edge)} - reach[start]
            reach[start] |= more
            pending += more
    for start in edges:
        together = {state for state in reach[start] if start in reach[state]}
        movers = {
            edge[0]
            for state in together
            for *edge, to in edges[state]
            if to in together and is_allowed(*edge)
        }
        if movers and movers >= duties(start):
            return True
    return False


def naive_failures(listings):
    edges, seats = naive_edges(listings), range(len(listings))

    def running(state):
        return {seat for seat in seats if state[0][seat] is not GONE}

    def only_steps(_, what):
        return what == "steps"

    failures = {
        "lock-free": can_circle(edges, only_steps, lambda _: set()),
        "deadlock-free": can_circle(edges, only_steps, running),
    }
    for victim in seats:

        def holds_up(seat, what, victim=victim):
            return seat != victim or what == "steps"

        for name, is_allowed, duties in [
            ("wait-free", holds_up, lambda _, victim=victim: {victim}),
            ("obstruction-free", lambda *edge, victim=victim: edge == (victim, "steps"), lambda _: set()),
            ("starvation-free", holds_up, lambda state, victim=victim: running(state) | {victim}),
        ]:
            failures[name] = failures.get(name) or can_circle(edges, is_allowed, duties)
    return failures


@pytest.mark.slow
def test_random_programs_have_the_progress_that_the_definitions_give():
    kinds = Counter()
    for seed in range(70):
        listings = [draw_listing(Random(f"{seed} {seat}")) for seat in range(2)]
        failures = naive_failures(listings)
        for name in PROPERTIES:
            found = shmcons.check(as_algorithm(listings), memory="sc", require=name)
            assert (found.verdict, found.broken) == (
                ("violated", name) if failures[name] else ("holds", None)
            )
            if failures[name]:  # a weaker memory only adds runs
                assert shmcons.check(as_algorithm(listings), memory="tso", require=name).broken == name
        kinds[tuple(failures[name] for name in PROPERTIES)] += 1
    assert len(kinds) >= 5


class Lock(shmcons.Algorithm):
    atomics = True

    def __init__(self, procs, layout):
        self.words = layout.add("WORD", 2)

    def process(self, port, seat):
        self.acquire(port, seat)
        with port.critical():
            pass
        self.release(port, seat)


class TestAndSet(Lock):
    __test__ = False

    def acquire(self, port, seat):
        while port.swap(self.words[0], 1):
            pass

    def release(self, port, seat):
        port.store(self.words[0], 0)


class Polite(Lock):
    def acquire(self, port, seat):
        port.swap(self.words[seat], 1)
        while port.load(self.words[1 - seat]):
            port.store(self.words[seat], 0)
            port.swap(self.words[seat], 1)

    def release(self, port, seat):
        port.store(self.words[seat], 0)


class Alternating(Lock):
    def acquire(self, port, seat):
        while port.load(self.words[0]) != seat:
            pass

    def release(self, port, seat):
        port.store(self.words[0], 1 - seat)


@pytest.mark.parametrize("memory", ["sc", "tso", "c11"])
def test_a_livelock_and_strict_alternation_are_told_from_test_and_set(memory):
    def broken(lock, name):
        return shmcons.check(lock, memory=memory, require=name).broken

    assert [broken(TestAndSet, name) for name in PROPERTIES[3:]] == [None, "starvation-free"]
    assert [broken(examples.TicketLock, name) for name in PROPERTIES[3:]] == [None, None]
    assert broken(Alternating, "deadlock-free") == "deadlock-free"
    assert shmcons.check(Alternating, memory=memory, forever=True).verdict == "holds"
    if memory != "c11":  # where a swap is no fence
        assert (shmcons.check(Polite, memory=memory).broken, broken(Polite, "deadlock-free")) == (
            None,
            "deadlock-free",
        )


@pytest.mark.parametrize("name", PROPERTIES)
def test_under_tso_a_process_may_stall_before_a_store(name):
    class Follower(Lock):
        def process(self, port, seat):
            port.store(self.words[seat], 1)
            while not port.load(self.words[0]):
                pass

    found = shmcons.check(Follower, memory="tso", require=name)
    if name in PROPERTIES[:3]:
        assert {step["kind"] for step in found.counterexample if step["seat"] == 0} <= {"start", "loop"}
    assert found.broken == (name if name in PROPERTIES[:3] else None)


def test_a_bound_does_not_make_a_retry_loop_wait_free():
    class Counter(Lock):
        def process(self, port, seat):
            while (count := port.load(self.words[0])) < 4:
                if port.compare_and_swap(self.words[0], count, count + 1) == count:
                    return
            raise shmcons.IncompleteError("enough")

    found = shmcons.check(Counter, require="wait-free")
    assert (found.verdict, found.most_steps, "cut off at a bound" in found.reason) == (
        "incomplete",
        None,
        True,
    )


def test_a_bound_on_rounds_does_not_hide_a_livelock():
    class Duel(Lock):
        def process(self, port, seat):
            for _ in range(3):
                port.store(self.words[0], seat)
                if port.load(self.words[0]) == seat:
                    return
            raise shmcons.IncompleteError("enough")

    verdicts = [shmcons.check(Duel, memory="sc", require=name).verdict for name in PROPERTIES[:3]]
    assert verdicts == ["incomplete"] * 3


def test_a_failure_is_a_lasso_that_says_who_is_held_up():
    found = shmcons.check(TestAndSet, memory="sc", require="starvation-free")
    steps = found.counterexample.steps
    cycle = steps[[step["kind"] for step in steps].index("loop") + 1 :]
    assert "seat 0 can be held up for ever" in found.reason
    assert {step["seat"] for step in cycle} == {0, 1}
    assert {step["seat"] for step in cycle if step["kind"] == "enter"} == {1}


@pytest.mark.parametrize("memory", ["sc", "tso"])
@pytest.mark.parametrize(
    ("example", "steps"), [(examples.Splitter, 4), (examples.MaxRegister, 2), (examples.CasConsensus, 1)]
)
def test_a_wait_free_pass_gives_the_longest_call(example, steps, memory):
    assert shmcons.check(example, memory=memory, require="wait-free").most_steps == steps


@pytest.mark.parametrize("memory", ["sc", "tso", "c11"])
def test_the_longest_call_may_be_the_first_or_span_a_restart(memory):
    class Doubter(Lock):
        def process(self, port, seat):
            port.store(self.words[1], 1)
            if not port.swap(self.words[0], 1):
                port.store(self.words[1], 2)

    class Watcher(Lock):
        def idle(self, port, seat):
            port.load(self.words[1])

        def process(self, port, seat):
            if seat:
                port.fetch_add(self.words[0], 1 if port.load(self.words[0]) < 2 else 0)
                while True:  # only a successor adds again
                    port.perform("idle")
            if [port.load(self.words[0]) for _ in range(3)] == [0, 1, 2]:
                port.load(self.words[1])

    assert shmcons.check(Doubter, memory=memory, require="wait-free").most_steps == 3
    found = [shmcons.check(Watcher, memory=memory, require="wait-free", restarts=each) for each in (0, 1)]
    assert [each.most_steps for each in found] == [3, 4]


@pytest.mark.slow
def test_the_command_takes_a_property():
    splitter = "check", "--protocol", "shmcons.examples:Splitter", "--require"
    found = command_json(*splitter, "Wait_Free")
    assert (found["require"], found["most_steps"], found["checked"]) == (
        "wait-free",
        4,
        ["holds", "wait-free"],
    )
    assert "One call takes at most 4 steps." in command(*splitter, "wait-free").stdout
    assert "invalid choice" in refusal(*splitter, "fast")
    with pytest.raises(ValueError, match="require must be one of"):
        shmcons.check(examples.Splitter, require=True)
