"""A search refuses a spec whose results do not follow from its own state and the arguments."""

import itertools
import random
import time

import pytest

import shmcons

TICKETS = itertools.count()


def checked(method):
    class Pool:
        def __init__(self):
            self.free, self.line = {0, 1}, [0, 0]

    class Taker(shmcons.Algorithm):
        spec = type("Pool", (Pool,), {"take": method})

        def __init__(self, procs, layout):
            layout.add("X", 1)

        def process(self, port, seat):
            port.perform("take")

        def take(self, port, seat):
            return port.load(0)

    return shmcons.check(Taker)


@pytest.mark.parametrize(
    ("take", "cause"),
    [
        (lambda self: int(random.random() < 1e-9), "random"),
        (lambda self: time.time() * 0, "reads a clock"),
        (lambda self: next(TICKETS) * 0, "changes TICKETS"),
        (lambda self: id(self) % 2, "address"),
        (lambda self: self.free.pop() * 0, "arbitrary member"),
    ],
)
def test_it_is_refused_with_its_line(take, cause):
    with pytest.raises(ValueError, match=rf"the spec .*{cause}.*line {take.__code__.co_firstlineno}\b"):
        checked(take)


def test_it_may_change_itself():
    assert checked(lambda self: self.line.pop()).verdict == "holds"
