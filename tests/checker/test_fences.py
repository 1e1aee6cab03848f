"""`fences=True`, beside trying every set of lines with real fences written in."""

import linecache
from itertools import combinations
from random import Random

import pytest
from support import command, command_json

import shmcons
from shmcons import examples

HEAD = """import shmcons
class Drawn(shmcons.Algorithm):
    def __init__(self, procs, layout):
        layout.add("X", 3)
    def holds(self, results):
        return results in ALLOWED
    def process(self, port, seat):
        a = b = c = d = 0"""


def draw_lines(random):
    """Each seat mostly stores to one register and loads the other's."""
    lines = HEAD.splitlines()
    for seat in range(2):
        lines.append(f"        if seat == {seat}:")
        for index, name in enumerate("abcd"):
            at = random.choice([seat, seat, seat, 2])
            is_a_store = random.random() < (0.9, 0.5, 0.5, 0.1)[index]
            access = f"port.store({at}, {index + 1})" if is_a_store else f"{name} = port.load({1 - seat})"
            lines.append(f"            {access}")
    return [*lines, "        return a, b, c, d"]


def make(lines, allowed, fenced=()):
    source = [line + "; port.fence()" * (number in fenced) for number, line in enumerate(lines, 1)]
    names = {"ALLOWED": allowed, "__name__": "drawn"}
    exec(compile("\n".join(source), "drawn.py", "exec"), names)
    return names["Drawn"]


@pytest.mark.parametrize(("memory", "programs"), [("tso", 10), ("c11", 4)])
@pytest.mark.slow
def test_the_fences_mend_it_and_no_fewer_do(memory, programs):
    sizes = set()
    for seed in range(programs):
        lines = draw_lines(Random(seed))
        process = make(lines, None).process
        seats = [lambda port, seat=seat, process=process: process(None, port, seat) for seat in range(2)]
        allowed = {results for results, _ in shmcons.explore(seats, 3, "sc").outcomes}
        found = {
            each["line"] for each in shmcons.check(make(lines, allowed), memory=memory, fences=True).fences
        }
        assert shmcons.check(make(lines, allowed, found), memory=memory).verdict == "holds", seed
        accesses = [number for number, line in enumerate(lines, 1) if "port." in line]
        for fewer in combinations(accesses, len(found) - 1) if found else ():
            assert shmcons.check(make(lines, allowed, fewer), memory=memory).verdict == "violated", seed
        sizes.add(len(found))
    assert max(sizes) >= 2 and len(sizes) > 1


@pytest.mark.parametrize(("memory", "stores"), [("tso", ["turn[0]"]), ("c11", ["flag[seat]", "turn[0]"])])
def test_petersons_fences(memory, stores):
    found = shmcons.check(examples.PetersonWithoutFence, memory=memory, fences=True)
    assert (found.verdict, found.broken) == ("violated", "mutex")
    for fence, store in zip(found.fences, stores, strict=True):
        assert f"port.store(self.{store}, " in linecache.getline(fence["file"], fence["line"])


def test_the_page_names_them():
    found = shmcons.check(examples.PetersonWithoutFence, fences=True)
    assert "Put a fence after locks.py:" in found._repr_html_()


def test_one_that_holds_needs_none_and_one_that_is_broken_under_sc_says_so():
    assert shmcons.check(examples.Peterson, fences=True).fences == []
    assert shmcons.check(examples.Peterson).fences is None
    found = shmcons.check(examples.BakeryWithoutChoosing, fences=True)
    assert found.fences is None and "broken under sc as well" in found.reason


def test_a_fence_cannot_go_within_a_line():
    class OneLine(shmcons.Algorithm):
        def __init__(self, procs, layout):
            layout.add("X", 2)

        def process(self, port, seat):
            return port.store(seat, 1) or port.load(1 - seat)

        def holds(self, results):
            return any(results)

    found = shmcons.check(OneLine, fences=True)
    assert found.fences is None and "a line of its own" in found.reason


@pytest.mark.slow
def test_the_command_finds_them():
    arguments = "check", "--protocol", "shmcons.examples:PetersonWithoutFence", "--fences"
    (fence,) = command_json(*arguments, status=1)["fences"]
    assert f"locks.py:{fence['line']}  port.store(self.turn[0], 1 - seat)" in command(*arguments).stdout


def test_no_fence_is_offered_within_a_comprehension():
    class Reader(shmcons.Algorithm):
        def __init__(self, procs, layout):
            layout.add("X", 2)

        def process(self, port, seat):
            if seat:
                return tuple([port.load(address) for address in (1, 0)])
            port.store(0, 1)
            return port.store(1, 1, order="release")

        def holds(self, results):
            return results[1] != (1, 0)

    found = shmcons.check(Reader, memory="c11", fences=True)
    assert (found.fences, "a line of its own" in found.reason) == (None, True)
