"""Knowing a process by its frames changes no answer: it is held to knowing it by its history.

SHMCONS_PROGRAMS=20000 tries that many random programs.
"""

import inspect
import os
import re
import sys
import textwrap
from itertools import count, islice
from random import Random
from types import SimpleNamespace

import pytest
from checker.checker_support import by_history_alone
from checker.random_programs import HELPERS, draw_source

import shmcons
from shmcons.algorithms.setup import lay_out
from shmcons.checker.fingerprint import equivalence, process
from shmcons.checker.fingerprint.bytecode import Flow
from shmcons.checker.fingerprint.process import Fingerprinter, Fingerprints
from shmcons.checker.graph import Graph
from shmcons.checker.requests import LOAD, MARKS, RETURN
from shmcons.checker.system import Limits, Program, System

PROGRAMS = int(os.environ.get("SHMCONS_PROGRAMS", 200))
RUNS, LOADS = 12, 12
COMPILED_HELPERS = compile(HELPERS, "helpers", "exec")


def program_from(seed):
    names = {"__name__": "drawn"}
    exec(COMPILED_HELPERS, names)
    exec(draw_source(seed), names)
    return names["program"]


def seeds_where(is_wanted):
    return (seed for seed in count() if is_wanted(draw_source(seed)))


def graph_of(program):
    class Drawn(shmcons.Algorithm):
        def __init__(self, procs, layout):
            layout.add("X", 2)

        def process(self, port, seat):
            return program(port)

    return Graph(System(lay_out("Drawn", Drawn, 1)), Limits())


class OutOfReplies(BaseException):
    pass


class ScriptedPort:
    """No checker at all: it answers from a list, and notes what it is asked."""

    def __init__(self, replies):
        self.replies, self.asked, self.local = replies, [], SimpleNamespace()

    def load(self, address):
        self.note(LOAD, address, None)
        if not self.replies:
            self.replies = None
            raise OutOfReplies
        return self.replies.pop(0)

    def store(self, address, word):
        self.note("store", address, word)

    def note(self, *request):
        if self.replies is None:
            raise OutOfReplies
        self.asked.append(request)

    def checkpoint(self):
        pass

    def wait_until(self, condition):
        while not (answer := condition()):
            pass
        return answer


def run_plainly(program, replies):
    port = ScriptedPort(list(replies))
    try:
        port.note(RETURN, None, program(port))
    except OutOfReplies:
        pass
    except ZeroDivisionError:
        return None
    return port.asked


def follow(graph, replies):
    node, asked, replies = graph.root(Program(0)), [], list(replies)
    while True:
        asked += [node.request[:3]] * (node.kind not in MARKS)
        if node.kind in (RETURN, "raise") or (node.kind == LOAD and not replies):
            return asked
        node = graph.after(node, replies.pop(0) if node.kind == LOAD else None)


def first_misled(seeds, joined=None):
    """The first program whose graph says, for some replies, what the program does not do."""
    for seed in seeds:
        program, random = program_from(seed), Random(seed)
        graph = graph_of(program)
        for _ in range(RUNS):
            replies = [random.randrange(2) for _ in range(LOADS)]
            if run_plainly(program, replies) not in (None, follow(graph, replies)):
                return seed
        if joined is not None:
            joined.append(graph.has_joins)
    return None


def test_the_graph_of_a_random_program_does_what_the_program_does():
    joined = []
    seed = first_misled(range(PROGRAMS), joined)
    assert seed is None, draw_source(seed)
    assert sum(joined) > 0.7 * PROGRAMS


def meddle(port):
    for address, word in (0, 1), (1, 1), (0, 0):
        port.store(address, word)


@pytest.mark.parametrize("memory", ["sc", "tso"])
@pytest.mark.slow
def test_a_search_has_the_outcomes_that_histories_give(memory):
    fewer = 0
    for seed in islice(
        seeds_where(lambda source: not re.search("while|wait|helper", source)), PROGRAMS // 20
    ):
        programs = program_from(seed), meddle
        found = shmcons.explore(programs, 2, memory)
        with by_history_alone():
            expected = shmcons.explore(programs, 2, memory)
        assert (found.complete, found.outcomes) == (True, expected.outcomes), draw_source(seed)
        fewer += found.states < expected.states
    assert fewer >= PROGRAMS // 60


# The method, a text in it and what replaces that; and a word of the programs that are worth trying.
MUTANTS = {
    "nothing raises": (Flow._find_live, "before |= live[self._handlers[offset]]", "pass", "except"),
    "one pass is enough": (Flow._find_live, "has_changed |= before != live[offset]", "pass", "for"),
    "no jump is taken": (Flow._find_live, "_successors[offset]:", "_successors[offset][-1:]:", "else"),
    "a cell is never read": (Flow._reads_and_writes, "_VARIABLES", "_VARIABLES or 'DEREF' in name", "peek"),
    "locals() reads nothing": (Flow._reads_and_writes, "in READS_EVERY_VARIABLE", "in ()", "locals"),
    "all that is live is a tally": (Flow._fill_sites, " & ~needed[offset]", "", "+="),
    "equivalent instructions may go on differently": (
        equivalence.representatives,
        ", *(classes[way] for way in ways)",
        ",",
        "port",
    ),
    "the stack is empty": (Fingerprinter._state_of, "count + stack", "count", "for"),
    "a generator has no state": (Fingerprinter._within, "self._generator(value, running)", "[]", "stream"),
    "callers do not matter": (
        Fingerprinter._take,
        "for level in levels:",
        "for level in levels[:3]:",
        "helper",
    ),
    "C code has no state": (
        Fingerprints._stack_beneath,
        "site.beneath if is_plain else None",
        "site.beneath",
        "max",
    ),
    "C code changes nothing": (Fingerprinter.take, ", *anchor.reachable", "", "scribble"),
}


@pytest.mark.parametrize("name", MUTANTS)
@pytest.mark.slow
def test_a_mutant_of_the_analysis_is_misled(name, monkeypatch):
    method, old, new, word = MUTANTS[name]
    source, module, made = inspect.getsource(method), sys.modules[method.__module__], {}
    assert source.count(old) == 1
    exec(compile(textwrap.dedent(source.replace(old, new)), module.__file__, "exec"), vars(module), made)
    monkeypatch.setattr(method, "__code__", made[method.__name__].__code__)
    monkeypatch.setattr(process, "_flow_of", lambda code, _: Flow(code))
    assert first_misled(islice(seeds_where(lambda source: word in source), 100)) is not None


def test_a_plain_spin_is_one_place():
    def spin(port):
        while port.load(0) == 0 and port.load(1) is not None:
            pass

    assert shmcons.explore([spin] * 3 + [lambda port: port.store(0, 1)], 2, "sc").states == 2**3 + 3**3


def test_a_judge_that_keeps_notes_costs_no_states():
    seen = set()

    class Noting(shmcons.examples.FastLock):
        def invariant(self, memory):
            seen.add(tuple(memory))
            return True

    assert shmcons.check(Noting).states == shmcons.check(shmcons.examples.FastLock).states
    assert len(seen) > 10
