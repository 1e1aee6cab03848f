"""shmcons.explore, beside a naive machine that takes no shortcut."""

import itertools
import logging
import math

import pytest
from checker.checker_support import by_history_alone
from hypothesis import given
from hypothesis import strategies as st

import shmcons
from shmcons.algorithms.base import Judged

WORDS = 2

address = st.integers(0, WORDS - 1)
operation = st.one_of(
    st.tuples(st.sampled_from(["load", "copy"]), address, st.just(0)),
    st.tuples(st.just("store"), address, st.integers(1, 2)),
    st.tuples(st.sampled_from(["fence", "draw", "skip if set"]), st.just(0), st.just(0)),
)
listings = st.lists(st.lists(operation, min_size=2, max_size=4), min_size=2, max_size=2)
memories = st.sampled_from(["sc", "tso"])


def program(listing):
    """It has one variable, which it returns."""

    def run(port):
        value, skip = 0, False
        for kind, at, word in listing:
            if skip:
                skip = False
            elif kind == "load":
                value = port.load(at)
            elif kind in ("store", "copy"):
                port.store(at, word or value)
            elif kind == "fence":
                port.fence()
            elif kind == "draw":
                value = port.below(2)
            else:
                skip = value != 0
        return value

    return run


def naive_outcomes(listings, memory, kills=0, restarts=0):
    """Every operation is a step of its own, and a victim's buffer drains."""
    fresh = (0, 0, ())  # line, variable, buffer
    pending = [((fresh,) * len(listings), (0,) * WORDS, kills, restarts)]
    seen, outcomes = set(), set()
    while pending:
        if (state := pending.pop()) in seen:
            continue
        seen.add(state)
        processes, words, kills, restarts = state
        ended = [
            line >= len(listings[seat]) and not buffer for seat, (line, _, buffer) in enumerate(processes)
        ]
        if all(ended):
            outcomes.add((tuple(value for _, value, _ in processes), words))
        for seat, (line, value, buffer) in enumerate(processes):
            moves = []  # the process, the stores that land, kills, restarts
            if buffer:
                moves.append(((line, value, buffer[1:]), buffer[:1], 0, 0))
            if kills and value is not None:
                moves.append(((math.inf, None, ()), buffer, 1, 0))
            if restarts and value is not None:
                moves.append((fresh, buffer, 0, 1))
            if line < len(listings[seat]):
                kind, at, word = listings[seat][line]
                if kind in ("store", "copy"):
                    write = ((at, word or value),)
                    kept, landed = (buffer + write, ()) if memory == "tso" else ((), write)
                    moves.append(((line + 1, value, kept), landed, 0, 0))
                elif kind != "fence" or not buffer:
                    values = {"load": [dict(buffer).get(at, words[at])], "draw": [0, 1]}.get(kind, [value])
                    step = 2 if kind == "skip if set" and value else 1
                    moves += [((line + step, each, buffer), (), 0, 0) for each in values]
            for process, landed, killed, restarted in moves:
                after = tuple(dict(landed).get(at, word) for at, word in enumerate(words))
                everyone = (*processes[:seat], process, *processes[seat + 1 :])
                pending.append((everyone, after, kills - killed, restarts - restarted))
    return outcomes


def play(trace, procs):
    """The results and words after a trace, each step of which must be possible."""
    words, buffers, results = [0] * WORDS, [[] for _ in range(procs)], [None] * procs
    for seat, kind, operand, value in trace:
        if kind == "load":
            assert value == dict(buffers[seat]).get(operand, words[operand])
        elif kind == "buffer":
            buffers[seat].append((operand, value))
        elif kind == "drain":
            assert buffers[seat].pop(0) == (operand, value)
        elif kind in ("store", "fence", "kill", "start"):
            assert not buffers[seat]
        if kind in ("store", "drain"):
            words[operand] = value
        if kind in ("return", "kill", "start"):
            results[seat] = value
    return tuple(results), tuple(words)


@given(listings, memories, st.integers(0, 1), st.integers(0, 1))
@pytest.mark.slow
def test_outcomes_are_those_of_a_naive_machine(listings, memory, kills, restarts):
    found = shmcons.explore(map(program, listings), WORDS, memory, kills=kills, restarts=restarts)
    assert found.complete
    assert found.outcomes == naive_outcomes(listings, memory, kills, restarts)


def search_blindly(listings, memory, is_minimised, restarts=0):
    """As for compiled code, which is known only by its history. Gives the outcomes, and how many states."""
    outcomes = set()

    class Listed(Judged):
        minimised = is_minimised

        def __init__(self, procs, layout):
            layout.add("X", WORDS)

        def process(self, port, seat):
            return program(listings[seat])(port)

        def judge(self, standing):
            if standing.ended:
                outcomes.add((standing.results, tuple(standing.words)))

    with by_history_alone():
        return outcomes, shmcons.check(Listed, memory=memory, restarts=restarts).states


@given(listings, memories, st.integers(0, 1))
@pytest.mark.slow
def test_folding_changes_no_outcome(listings, memory, restarts):
    outcomes, _ = search_blindly(listings, memory, True, restarts)
    assert outcomes == naive_outcomes(listings, memory, restarts=restarts)


def test_folding_merges_histories_that_are_forgotten():
    def states(minimised):
        listing = [("store", 0, 1), ("store", 0, 2)], [("load", 0, 0)] * 6
        return search_blindly(listing, "sc", minimised)[1]

    # The reader remembers only whether it has seen a store. By the writer's place: its places, and its ends.
    assert states(minimised=True) == (6 + 1) + (11 + 2) + (11 + 3) < states(minimised=False)


@given(listings, memories, st.integers(0, 1), st.data())
@pytest.mark.slow
def test_a_trace_is_a_run_that_ends_where_the_invariant_fails(listings, memory, restarts, data):
    target = data.draw(st.sampled_from(sorted(naive_outcomes(listings, memory, restarts=restarts))))
    found = shmcons.explore(
        map(program, listings), WORDS, memory, restarts=restarts, invariant=lambda *seen: seen != target
    )
    assert not found.complete
    assert play(found.trace, len(listings)) == target


def test_a_trace_is_shortest():
    def slow(port):
        for _ in range(5):
            port.load(1)
        port.store(0, 1)

    def quick(port):
        port.load(1)
        port.store(0, 1)

    found = shmcons.explore([slow, quick], 2, invariant=lambda results, words: words[0] == 0)
    accesses = [step for step in found.trace if step.kind not in ("start", "return", "drain")]
    assert accesses == [(1, "load", 1, 0), (1, "buffer", 0, 1)]


def test_every_draw_is_followed():
    found = shmcons.explore([lambda port: (port.below(3), port.below(2))], words=0)
    assert found.outcomes == {((pair,), ()) for pair in itertools.product(range(3), range(2))}


def test_a_word_has_64_bits():
    def echo(port):
        port.store(0, 2**64 - 1)
        port.fence()
        return port.load(0)

    assert shmcons.explore([echo], words=1).outcomes == {((2**64 - 1,), (2**64 - 1,))}


def wait(port):
    while port.load(0) == 0:
        pass
    return "woke"


def store_for_ever(port):
    while True:
        port.store(0, 1)


def fence_for_ever(port):
    while True:
        port.fence()


def flip_until_heads(port):
    while port.below(2):
        pass


def count_for_ever(port):
    while True:
        port.store(0, port.load(0) + 1)


@pytest.mark.parametrize("memory", ["sc", "tso"])
@pytest.mark.parametrize("endless", [wait, store_for_ever, fence_for_ever])
def test_a_program_that_never_ends_is_a_deadlock(endless, memory):
    found = shmcons.explore([endless], 1, memory)
    assert (found.complete, found.cap, found.outcomes) == (False, None, set())
    assert {"stuck", "loop"} & {step.kind for step in found.trace}


@pytest.mark.parametrize("memory", ["sc", "tso", "c11"])
def test_a_loop_that_can_end_is_complete(memory):
    found = shmcons.explore([wait, flip_until_heads, lambda port: port.store(0, 1)], 1, memory)
    assert (found.complete, found.outcomes) == (True, {(("woke", None, None), (1,))})


@pytest.mark.parametrize("memory", ["sc", "tso", "c11"])
def test_a_program_with_no_bound_is_never_complete(memory):
    found = shmcons.explore([count_for_ever], 1, memory, max_states=900)
    assert (found.complete, found.cap) == (False, "there are more than 900 states")
    assert "the register WORD[0] has held" in found.spin


def test_a_search_that_is_only_large_blames_no_loop():
    assert shmcons.check(shmcons.examples.Bakery, 4, max_states=5_000).spin is None


def test_a_draw_with_one_result_is_no_choice_and_no_way_to_hang():
    def find_another(port):
        while port.below(1) == 0:
            pass

    assert shmcons.explore([lambda port: port.below(1)], 0).outcomes == {((0,), ())}
    assert "stuck" in [step.kind for step in shmcons.explore([find_another], 0).trace]


def test_an_incomplete_search_keeps_the_outcomes_that_it_found_and_names_what_grows():
    def count_tries(port):
        tries = 0
        while not port.load(0):
            tries += 1
        return tries > 0

    found = shmcons.explore([count_tries, lambda port: port.store(0, 1)], words=1, max_steps=50)
    assert (found.complete, found.cap) == (False, "a program can take more than 50 steps")
    assert found.outcomes == {((waited, None), (1,)) for waited in (False, True)}
    assert f"line {count_tries.__code__.co_firstlineno + 2}; tries keeps changing" in found.spin


def test_the_cap_on_states_is_exact():
    programs = [program([("store", 0, 1), ("load", 1, 0)]), program([("store", 1, 1), ("load", 0, 0)])]
    states = shmcons.explore(programs).states
    assert shmcons.explore(programs, max_states=states).complete
    assert not shmcons.explore(programs, max_states=states - 1).complete


def test_a_huge_draw_is_a_cap():
    assert "draws" in shmcons.explore([lambda port: port.below(2**40)]).cap


def test_cleanup_code_does_not_run_early():
    def careful(port):
        try:
            return port.load(0)
        finally:
            port.store(0, 7)

    assert shmcons.explore([careful], words=1).outcomes == {((0,), (7,))}


def test_what_a_program_raises_in_some_run_is_raised():
    with pytest.raises(ZeroDivisionError):
        shmcons.explore([lambda port: 1 // (1 - port.load(0)), lambda port: port.store(0, 1)])


def test_a_program_with_hidden_state_is_refused():
    counter = itertools.count()
    with pytest.raises(ValueError, match="changes counter"):
        shmcons.explore([lambda port: next(counter)])
    kept = logging.getLogger("kept")  # a logger may change, and so it can hide a count
    with pytest.raises(ValueError, match="not deterministic"):
        shmcons.explore([lambda port: kept.setLevel(kept.level + 1) or kept.level])


@pytest.mark.parametrize(
    ("programs", "options", "error", "cause"),
    [
        (wait, {}, TypeError, "list of functions"),
        ([], {}, ValueError, "number of programs"),
        ([3], {}, TypeError, "each program must be a function"),
        ([wait], {"words": -1}, ValueError, "words"),
        ([wait], {"words": 1.5}, TypeError, "words"),
        ([wait], {"memory": "arm"}, ValueError, "'sc' or 'tso'"),
        ([wait], {"kills": -1}, ValueError, "kills"),
        ([wait], {"max_states": 0}, ValueError, "max_states"),
        ([wait], {"invariant": True}, TypeError, "invariant must be a function"),
        ([lambda port: port.load(3)], {}, ValueError, "an address must be from 0 to 2"),
        ([lambda port: port.store(0, -1)], {}, ValueError, "a word"),
        ([lambda port: port.below(0)], {}, ValueError, "a bound"),
        ([lambda port: [1]], {}, TypeError, "hashable"),
    ],
)
def test_bad_input_names_its_cause(programs, options, error, cause):
    with pytest.raises(error, match=cause):
        shmcons.explore(programs, **options)
