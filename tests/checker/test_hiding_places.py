"""Places where Python can keep a loaded word out of sight, and ways to write a spin."""

import collections
import contextlib
import dataclasses
import functools
import io
import itertools
import logging
import operator
import time

import numpy as np
import pytest

import shmcons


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


def popped(word):
    free = {0, 1, 2}
    if word:
        free.add(free.pop())
    return free


def once_large(word):
    members = set(range(20 * word))
    for each in range(20):
        members.discard(each)
    return members


def suppressing(word):
    error = KeyError()
    error.__suppress_context__ = bool(word)
    return error


def raised(word):
    try:
        if word:
            raise KeyError
        raise KeyError
    except KeyError as error:
        return error


def named(word):
    def function():
        pass

    function.__name__ = str(word)
    return function


def primed(word):
    function = functools.cache(abs)
    for _ in range(1 + word):
        function(0)
    return function


def locked(word):
    array = np.zeros(1)
    array.flags.writeable = bool(word)
    return array


def overtaken(word):
    items = collections.deque([0])
    iterator = iter(items)
    if word:
        items.append(items.pop())
    return iterator


def is_broken(iterator):
    try:
        return next(iterator)
    except RuntimeError:
        return True


def equal_tuples(word):
    first = (*range(2),)
    return first, first if word else (*range(2),)


def advanced(iterator, steps):
    for _ in range(steps):
        next(iterator)
    return iterator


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
    "where a set pops": (popped, set.pop),
    "the size of a set's table": (once_large, lambda held: held.update([8, 1]) or tuple(held)),
    "an exception's name": (lambda word: NameError(name=str(word)), lambda held: held.name),
    "a suppressed context": (suppressing, lambda held: held.__suppress_context__),
    "an exception's line": (raised, lambda held: held.__traceback__.tb_lineno),
    "a function's name": (named, lambda held: held.__name__),
    "a property's role": (lambda word: property(*[None] * word, abs), lambda held: held.fget is None),
    "a private cache": (primed, lambda held: held.cache_info().hits),
    "an array's flag": (locked, lambda held: held.flags.writeable),
    "a deque that was changed": (overtaken, is_broken),
    "which tuple": (equal_tuples, lambda held: held[0] is held[1]),
    "an iterator's place": (lambda word: advanced(iter([0, 0]), word), lambda held: len(list(held))),
    "a new generator's items": (lambda word: (each for each in [word]), next),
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
    "a set": lambda port: sum(port.load(address) for address in {0, 1}),
    "a sleep": lambda port: time.sleep(60) or port.load(0),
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
