"""The checks of linearizability, deadlock and starvation, beside naive ones that take no shortcut."""

import itertools
from collections import Counter
from random import Random

import pytest

import shmcons
from shmcons.algorithms.canonical import CanonicalKey
from shmcons.algorithms.events import INVOKE, RESPOND, Event, Operation
from shmcons.algorithms.linearizability import find_misfit
from shmcons.algorithms.spec import Spec


class Register:
    value = 0

    def write(self, value):
        self.value = value

    def read(self):
        return self.value


def draw_register(random):
    """Nearly a register in two words: a list of instructions for each operation, and each seat's calls."""
    write = [("store", at) for at in random.sample([0, 1], random.choice([1, 2, 2]))]
    write += [("fence", 0)] * (random.random() < 0.7)
    read = [("load", random.choice([write[0][1], 0, 1]))]
    if random.random() < 0.3:
        read += [("store", random.randrange(2)), *[("fence", 0)] * random.randrange(2)]
    calls = [
        [random.choice([("read",), ("write", seat + 1)]) for _ in range(random.randint(1, 2))]
        for seat in range(2)
    ]
    return {"write": write, "read": read}, calls


def as_algorithm(code, calls):
    def execute(port, name, value):
        for kind, at in code[name]:
            if kind == "load":
                value = port.load(at)
            elif kind == "store":
                port.store(at, value)
            else:
                port.fence()
        return value if name == "read" else None

    class Drawn(shmcons.Algorithm):
        spec = Register

        def __init__(self, procs, layout):
            layout.add("X", 2)

        def process(self, port, seat):
            for call in calls[seat]:
                port.perform(*call)

        def write(self, port, seat, value):
            return execute(port, "write", value)

        def read(self, port, seat):
            return execute(port, "read", 0)

    return Drawn


def naive_histories(code, calls, tso, kills):
    """Every instruction, call, return and drain is a step of its own. A victim's buffer still drains."""
    listings = [
        [each for call in mine for each in (("call", call), *code[call[0]], ("return", call))]
        for mine in calls
    ]
    seen, histories, pending = set(), set(), [(((0, 0, ()),) * 2, (0, 0), (), kills)]
    while pending:
        if (state := pending.pop()) in seen:
            continue
        seen.add(state)
        processes, words, history, kills = state
        if all(line >= len(listing) for (line, _, _), listing in zip(processes, listings, strict=True)):
            histories.add(history)
        for seat, (line, value, buffer) in enumerate(processes):
            moves = [((line, value, buffer[1:]), buffer[:1], (), 0)] if buffer else []
            if line < len(listings[seat]):
                moves += [((99, value, buffer), (), (), 1)] * kills
                kind, detail = listings[seat][line]
                if kind == "call":
                    moves.append(((line + 1, (*detail, 0)[1], buffer), (), ((seat, detail),), 0))
                elif kind == "return":
                    result = value if detail[0] == "read" else None
                    moves.append(((line + 1, 0, buffer), (), ((seat, ("return", result)),), 0))
                elif kind == "load":
                    moves.append(((line + 1, dict(buffer).get(detail, words[detail]), buffer), (), (), 0))
                elif kind == "store":
                    write = ((detail, value),)
                    moves.append(((line + 1, value, buffer + write * tso), write * (not tso), (), 0))
                elif not buffer:
                    moves.append(((line + 1, value, buffer), (), (), 0))
            for process, landed, told, killed in moves:
                after = tuple(dict(landed).get(at, word) for at, word in enumerate(words))
                everyone = (*processes[:seat], process, *processes[seat + 1 :])
                pending.append((everyone, after, history + told, kills - killed))
    return histories


def is_linearizable(history):
    """By the definition: try every order of the finished operations and any of the pending ones."""
    operations, open_ones = [], {}
    for moment, (seat, event) in enumerate(history):
        if event[0] == "return":
            open_ones.pop(seat).update(end=moment, result=event[1])
        else:
            operations.append(open_ones.setdefault(seat, {"call": event, "start": moment, "end": 99}))
    for dropped in ([], *([each] for each in open_ones.values())):
        for order in itertools.permutations([each for each in operations if each not in dropped]):
            register = Register()
            results = [getattr(register, each["call"][0])(*each["call"][1:]) for each in order]
            in_time = all(
                first["start"] < second["end"] for first, second in itertools.combinations(order, 2)
            )
            if in_time and all(
                each.get("result", got) == got for each, got in zip(order, results, strict=True)
            ):
                return True
    return False


def as_events(history):
    return [
        Event(0, seat, RESPOND, CanonicalKey(event[1]))
        if event[0] == "return"
        else Event(0, seat, INVOKE, Operation(event[0], CanonicalKey(event[1:])))
        for seat, event in history
    ]


@pytest.mark.parametrize("kills", [0, 1])
@pytest.mark.parametrize("memory", ["sc", "tso"])
@pytest.mark.slow
def test_linearizability_agrees_with_the_definition(memory, kills):
    verdicts = Counter()
    for seed in range(30):
        code, calls = draw_register(Random(seed))
        judged = {
            each: is_linearizable(each) for each in naive_histories(code, calls, memory == "tso", kills)
        }
        found = shmcons.check(as_algorithm(code, calls), memory=memory, kills=kills)
        assert found.broken == (None if all(judged.values()) else "linearizability"), seed
        assert {each: find_misfit(Spec(Register), as_events(each)) is None for each in judged} == judged
        verdicts[found.verdict] += 1
    assert min(verdicts["holds"], verdicts["violated"]) >= 5


def draw_loop(random):
    """Each ends with a fence, which keeps the naive machine's buffers finite."""
    kinds = ["store", "store", "store", "wait", "spin"]
    steps = [
        (random.choice(kinds), random.randrange(2), random.randrange(2)) for _ in range(random.randint(1, 4))
    ]
    return [*steps, ("fence", 0, 0)]


def as_loops(listings):
    class Drawn(shmcons.Algorithm):
        def __init__(self, procs, layout):
            layout.add("X", 2)

        def process(self, port, seat):
            for kind, at, word in listings[seat]:
                if kind == "store":
                    port.store(at, word)
                elif kind == "wait":
                    port.wait_until(lambda at=at, word=word: port.load(at) == word)
                elif kind == "spin":
                    while port.load(at) != word:
                        port.checkpoint()
                else:
                    port.fence()

    return Drawn


def naive_edges(listings, tso, forever):
    """{state: [(who, next state, whether a process returned)]}, where who is a seat and 'step' or 'drain'."""
    edges, pending = {}, [(((0, ()),) * 2, (0, 0))]
    while pending:
        if (state := pending.pop()) in edges:
            continue
        edges[state], (processes, words) = [], state
        for seat, (line, buffer) in enumerate(processes):
            moves = [("drain", (line, buffer[1:]), buffer[:1])] if buffer else []
            kind, at, word = listings[seat][line] if line < len(listings[seat]) else ("return", 0, 0)
            if kind == "store":
                moves.append(("step", (line + 1, buffer + ((at, word),) * tso), ((at, word),) * (not tso)))
            elif kind in ("wait", "spin"):
                moves.append(("step", (line + (dict(buffer).get(at, words[at]) == word), buffer), ()))
            elif (kind == "fence" and not buffer) or (kind == "return" and forever):
                moves.append(("step", (0 if kind == "return" else line + 1, buffer), ()))
            for duty, process, landed in moves:
                after = tuple(dict(landed).get(at, word) for at, word in enumerate(words))
                pending.append(((*processes[:seat], process, *processes[seat + 1 :]), after))
                edges[state].append(((seat, duty), pending[-1], duty == "step" and kind == "return"))
    return edges


def can_reach(edges, targets):
    reaching = set(targets)
    while more := {each for each in edges if any(to in reaching for _, to, _ in edges[each])} - reaching:
        reaching |= more
    return reaching


def states_of_progress(edges, seat):
    return [
        state for state, out in edges.items() if not out or any(lap and who[0] == seat for who, _, lap in out)
    ]


def naive_starves(edges, seat):
    """Emerson and Lei's fixed point: keep the states from which every duty can be met again and again."""
    kept = set(edges)
    while True:
        inner = {
            state: [edge for edge in edges[state] if edge[1] in kept and not (edge[2] and edge[0][0] == seat)]
            for state in kept
        }
        survivors = set(kept)
        for duty in itertools.product(range(2), ("step", "drain")):
            meets = [
                state
                for state in kept
                if any(who == duty for who, _, _ in inner[state])
                or (inner[state] and all(who != duty for who, _, _ in edges[state]))
            ]
            survivors &= can_reach(inner, meets)
        if survivors == kept:
            return bool(kept)
        kept = survivors


@pytest.mark.parametrize("forever", [False, True])
@pytest.mark.parametrize("memory", ["sc", "tso"])
@pytest.mark.slow
def test_deadlock_and_starvation_agree_with_a_fixed_point(memory, forever):
    verdicts = Counter()
    for seed in range(200):
        listings = [draw_loop(Random(f"{seed} {seat}")) for seat in range(2)]
        edges = naive_edges(listings, memory == "tso", forever)
        can_get_on = [can_reach(edges, states_of_progress(edges, seat)) == set(edges) for seat in range(2)]
        expected = None if all(can_get_on) else "deadlock"
        if forever and not expected and any(naive_starves(edges, seat) for seat in range(2)):
            expected = "starvation"
        found = shmcons.check(as_loops(listings), memory=memory, forever=forever)
        assert found.broken == expected, seed
        verdicts[expected] += 1
        if expected == "starvation":
            assert_is_a_fair_cycle(found)
    assert len(verdicts) == 2 + forever and min(verdicts.values()) >= 10


def assert_is_a_fair_cycle(found):
    words, buffers, steps = {"X[0]": 0, "X[1]": 0}, [[], []], found.counterexample.steps
    for step in steps:
        kind, buffer, access = step["kind"], buffers[step["seat"]], (step["register"], step["value"])
        if kind == "loop":
            at_start, cycle = repr((words, buffers)), steps[steps.index(step) + 1 :]
        elif kind == "load":
            assert dict(buffer).get(access[0], words[access[0]]) == access[1]
        elif kind == "buffer":
            buffer.append(access)
        elif kind in ("store", "drain"):
            assert buffer.pop(0) == access if kind == "drain" else not buffer
            words.update([access])
    assert repr((words, buffers)) == at_start
    assert {step["seat"] for step in cycle} == {0, 1}
    assert not any(step["kind"] == "lap" and f"seat {step['seat']} " in found.reason for step in cycle)
