"""Places where Python can keep a loaded word out of sight, and ways to write a spin."""

import collections
import contextlib
import contextvars
import dataclasses
import functools
import io
import itertools
import logging
import operator
import random
import threading
import time

import numpy as np
import pytest

import shmcons

LOCAL, VARIABLE = threading.local(), contextvars.ContextVar("word")


@dataclasses.dataclass
class AlwaysEqual:
    word: int = dataclasses.field(compare=False)


def ordered(word):
    mapping = collections.OrderedDict(a=1, b=2)
    mapping.move_to_end("ab"[word])
    return mapping


def aliased(word):
    lists = [0], [0]
    return lists[0], iter(lists[word])


def caught(word):
    try:
        raise KeyError(word)
    except KeyError as error:
        return error


def in_a_global(word):
    global HIDDEN
    HIDDEN = word


# How to hide a word, and how to find it in what that gave.
HIDING_PLACES = {
    "a field that == ignores": (AlwaysEqual, lambda held: held.word),
    "True or 1": (lambda word: word or True, repr),
    "the sign of zero": (lambda word: -0.0 if word else 0.0, repr),
    "a deque's bound": (lambda word: collections.deque(maxlen=word), lambda held: held.maxlen),
    "a dict's order": (ordered, tuple),
    "an alias": (aliased, lambda held: held[0].insert(0, 1) or next(held[1])),
    "a view of an array": (lambda word: np.array([0, word])[:1], lambda held: int(held.base[1])),
    "a memoryview": (lambda word: memoryview(bytes([word])), lambda held: held[0]),
    "a partial": (lambda word: functools.partial(operator.add, word), lambda held: held(0)),
    "an exception": (caught, lambda held: held.args),
    "a stream": (lambda word: io.StringIO(str(word)), lambda held: held.read()),
    "a generator of numbers": (random.Random, lambda held: held.random()),
    "a global": (in_a_global, lambda _: HIDDEN),
    "a thread's own": (lambda word: setattr(LOCAL, "word", word), lambda _: LOCAL.word),
    "a context": (lambda word: VARIABLE.set(word) and None, lambda _: VARIABLE.get()),
    "random": (lambda word: random.seed(word), lambda _: random.random()),
    "numpy.random": (lambda word: np.random.seed(word), lambda _: np.random.random()),
}


@pytest.mark.parametrize("name", HIDING_PLACES)
def test_a_hidden_word_is_not_lost(name):
    hide, find = HIDING_PLACES[name]

    def program(port):
        held = hide(port.below(2))
        port.load(0)
        port.load(0)
        return find(held)

    found = shmcons.explore([program], 1)
    assert (found.complete, len(found.outcomes)) == (True, 2)


class Flag:
    def __init__(self, port):
        self.port = port

    @property
    def word(self):
        return self.port.load(0)

    def __bool__(self):
        return bool(self.port.load(0))

    def __enter__(self):
        while not self.port.load(0):
            pass

    def __exit__(self, *error):
        self.__enter__()


TESTS = {
    "any": lambda port: any(port.load(address) for address in range(2)),
    "max": lambda port: max(port.load(address) for address in range(2)),
    "a list": lambda port: sum([port.load(address) for address in range(2)]),
    "map": lambda port: sum(map(port.load, range(2))),
    "a property": lambda port: Flag(port).word,
    "__bool__": Flag,
    "a sleep": lambda port: time.sleep(0) or port.load(0),
    "a log": lambda port: logging.getLogger("spin").debug("again") or port.load(0),
}


def spin_on(test):
    def spin(port):
        while not test(port):
            pass

    return spin


def spin_in_a_with(port):
    with Flag(port):
        pass


def spin_in_a_generator(port):
    @contextlib.contextmanager
    def waited():
        while not port.load(0):
            pass
        yield

    with waited():
        pass


def spin_in_a_for(port):
    for _ in iter(lambda: port.load(0), 1):
        pass


def spin_over_a_count(port):
    tries = 0
    for _ in itertools.count(1):
        tries = tries + 1
        if port.load(0):
            return


def count_that_is_read(port):
    for tries in itertools.count():
        if port.load(0) or tries == 2:
            break
    return tries


def count_with_an_alias(port):
    choice = port.below(2)
    counter = itertools.count(choice)  # so that it stands at 1 in the first lap, either way
    for _ in [counter, itertools.count()][choice]:
        port.load(1)
        if (last := next(counter)) > 1:
            break
    return last


def count_that_is_returned(port):
    def start():
        try:
            for _ in itertools.count():
                return itertools.count(port.below(3))
        finally:
            port.load(0)

    return next(start())


@pytest.mark.parametrize(
    ("program", "results"),
    [(count_that_is_read, {0, 1, 2}), (count_with_an_alias, {2, 3}), (count_that_is_returned, {0, 1, 2})],
)
def test_a_count_that_matters_is_kept(program, results):
    found = shmcons.explore([program, lambda port: port.store(0, 1)], 2)
    assert {each[0] for each, _ in found.outcomes} == results


@pytest.mark.parametrize(
    "spin",
    [*map(spin_on, TESTS.values()), spin_in_a_with, spin_in_a_generator, spin_in_a_for, spin_over_a_count],
)
def test_a_spin_comes_round(spin):
    found = shmcons.explore([spin, lambda port: port.store(0, 1)], 2, max_steps=50)
    assert (found.complete, found.outcomes) == (True, {((None, None), (1, 0))})
