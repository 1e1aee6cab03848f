"""The known answers of x86-TSO (Sewell, Sarkar, Owens, Zappa Nardelli and Myreen, 2010) and of SC."""

import itertools

import pytest

import shmcons

X, Y = 0, 1


def thread(text):
    """Such as 'x=1 fence y': store, fence, load. It returns what it loaded."""

    def program(port):
        loaded = []
        for operation in text.split():
            name, _, word = operation.partition("=")
            if name == "fence":
                port.fence()
            elif word:
                port.store("xyz".index(name), int(word))
            else:
                loaded.append(port.load("xyz".index(name)))
        return tuple(loaded)

    return program


def outcomes(threads, memory):
    found = shmcons.explore([thread(text) for text in threads], words=3, memory=memory)
    assert found.complete
    return found.outcomes


# The threads, their loads in order, the final words that matter, and whether TSO allows it. SC never does.
LITMUS = {
    "store buffering": (["x=1 y", "y=1 x"], (0, 0), {}, True),
    "store buffering, one fence": (["x=1 fence y", "y=1 x"], (0, 0), {}, True),
    "store buffering, fences first": (["fence x=1 y", "fence y=1 x"], (0, 0), {}, True),
    "store buffering, both fences": (["x=1 fence y", "y=1 fence x"], (0, 0), {}, False),
    "store buffering in a ring": (["x=1 y", "y=1 z", "z=1 x"], (0, 0, 0), {}, True),
    "forwarding": (["x=1 x y", "y=1 y x"], (1, 0, 1, 0), {}, True),
    "forwarding, then overwritten (n6)": (["x=1 x y", "y=2 x=2"], (1, 0), {X: 1}, True),
    "own stores are not swapped (n5)": (["x=1 x", "x=2 x"], (2, 1), {}, False),
    "loads do not see later stores (n4b)": (["x x=1", "x x=2"], (2, 1), {}, False),
    "message passing": (["x=1 y=1", "y x"], (1, 0), {}, False),
    "load buffering": (["x y=1", "y x=1"], (1, 1), {}, False),
    "R": (["x=1 y=1", "y=2 x"], (0,), {Y: 2}, True),
    "R, fenced": (["x=1 y=1", "y=2 fence x"], (0,), {Y: 2}, False),
    "S": (["x=2 y=1", "y x=1"], (1,), {X: 2}, False),
    "2+2W": (["x=1 y=2", "y=1 x=2"], (), {X: 1, Y: 1}, False),
    "write-to-read causality": (["x=1", "x y=1", "y x"], (1, 1, 0), {}, False),
    "read-to-write causality": (["x=1", "x y", "y=1 x"], (1, 0, 0), {}, True),
    "read-to-write causality, fenced": (["x=1", "x y", "y=1 fence x"], (1, 0, 0), {}, False),
    "independent reads of independent writes": (["x=1", "y=1", "x y", "y x"], (1, 0, 1, 0), {}, False),
    "reads of one word do not go back": (["x=1 x=2", "x x"], (2, 1), {}, False),
    "a load gets the newest buffered store": (["x=1 x=2 x"], (1,), {}, False),
}


@pytest.mark.parametrize("name", LITMUS)
def test_the_known_answer(name):
    threads, loads, final, allowed = LITMUS[name]

    def happens(memory):
        return any(
            sum(results, ()) == loads and all(words[at] == word for at, word in final.items())
            for results, words in outcomes(threads, memory)
        )

    assert (happens("sc"), happens("tso")) == (False, allowed)


def test_store_buffering_has_exactly_these_outcomes():
    every = {(((a,), (b,)), (1, 1, 0)) for a in (0, 1) for b in (0, 1)}
    assert outcomes(["x=1 y", "y=1 x"], "tso") == every
    assert outcomes(["x=1 y", "y=1 x"], "sc") == every - {(((0,), (0,)), (1, 1, 0))}


@pytest.mark.parametrize("memory", ["sc", "tso"])
def test_independent_readers_see_all_but_opposite_orders(memory):
    seen = {sum(results, ()) for results, _ in outcomes(["x=1", "y=1", "x y", "y x"], memory)}
    assert seen == set(itertools.product((0, 1), repeat=4)) - {(1, 0, 1, 0)}
