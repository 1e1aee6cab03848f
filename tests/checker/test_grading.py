"""A teacher grades a class's locks with nothing but `assert shmcons.check(...)`."""

import threading

import pytest

import shmcons
from shmcons.algorithms import watchdog


class Submission(shmcons.Algorithm):
    atomics = True

    def __init__(self, procs, layout):
        self.flag, self.turn = layout.add("FLAG", 2), layout.add("TURN")[0]

    def process(self, port, seat):
        self.acquire(port, seat)
        with port.critical():
            pass
        self.release(port, seat)

    def release(self, port, seat):
        port.store(self.flag[seat], 0)


class Peterson(Submission):
    def acquire(self, port, seat):
        port.store(self.flag[seat], 1)
        port.swap(self.turn, seat)
        while port.load(self.flag[1 - seat]) and port.load(self.turn) == seat:
            pass


class Tickets(Submission):
    def acquire(self, port, seat):
        if ticket := port.fetch_add(self.flag[0], 1) % 2:
            port.fetch_add(self.flag[0], -2)
        port.wait_until(lambda: port.load(self.turn) == ticket)

    def release(self, port, seat):
        port.store(self.turn, 1 - port.load(self.turn))


class InALoopThatMayStop(Peterson):
    def process(self, port, seat):
        while True:
            super().process(port, seat)
            port.may_stop()


class Unfenced(Submission):
    def acquire(self, port, seat):
        port.store(self.flag[seat], 1)
        port.store(self.turn, seat)
        while port.load(self.flag[1 - seat]) and port.load(self.turn) == seat:
            pass


class FlagsOnly(Submission):
    def acquire(self, port, seat):
        port.swap(self.flag[seat], 1)
        while port.load(self.flag[1 - seat]):
            pass


class Unfair(Submission):
    def acquire(self, port, seat):
        while port.swap(self.turn, 1):
            pass

    def release(self, port, seat):
        port.store(self.turn, 0)


class UnfairUpToABound(Unfair):
    def release(self, port, seat):
        if port.fetch_add(self.flag[0], 1) == 3:
            raise shmcons.IncompleteError("enough")
        super().release(port, seat)


class Turns(Submission):
    def acquire(self, port, seat):
        while port.load(self.turn) != seat:
            pass

    def release(self, port, seat):
        port.store(self.turn, 1 - seat)


class TurnsInALoop(Turns):
    def process(self, port, seat):
        while True:
            super().process(port, seat)


class StaleSpin(Submission):
    def acquire(self, port, seat):
        is_taken = port.swap(self.turn, 1)
        while is_taken:
            pass


class Empty(Submission):
    def process(self, port, seat):
        pass


class NoAcquire(Submission):
    def acquire(self, port, seat):
        pass


class NeverEnters(Submission):
    def process(self, port, seat):
        port.store(self.flag[seat], 1)


class OnlySeatZero(Submission):
    def process(self, port, seat):
        if port.load(self.turn) == seat:
            with port.critical():
                pass


class EachItsOwnSection(Submission):
    def process(self, port, seat):
        with port.critical(seat):
            port.load(self.turn)


class AllReaders(Submission):
    def process(self, port, seat):
        with port.critical(shared=True):
            port.load(self.turn)


class ReaderByPosition(Submission):
    def process(self, port, seat):
        with port.critical(True):
            port.load(self.turn)


class GivesUp(Submission):
    def acquire(self, port, seat):
        if port.swap(self.turn, 1):
            raise shmcons.IncompleteError("taken")


class BorrowsPythons(Submission):
    lock = threading.Lock()

    def process(self, port, seat):
        with self.lock:
            port.load(self.turn)


RIGHT = Peterson, Tickets, InALoopThatMayStop
SUBTLY_WRONG = Unfenced, FlagsOnly, Unfair, UnfairUpToABound, Turns, TurnsInALoop, StaleSpin
LAZY = (
    Empty, NoAcquire, NeverEnters, OnlySeatZero, EachItsOwnSection, AllReaders, ReaderByPosition, GivesUp,
    BorrowsPythons,
)  # fmt: skip


def grade(submission):
    assert shmcons.check(submission, require="starvation-free")


@pytest.mark.parametrize("submission", RIGHT)
def test_a_right_lock_gets_its_marks(submission):
    grade(submission)


@pytest.mark.parametrize("submission", SUBTLY_WRONG + LAZY)
def test_no_other_does(submission, monkeypatch):
    monkeypatch.setattr(watchdog, "PATIENCE", 0)
    with pytest.raises((AssertionError, TypeError, ValueError)):
        grade(submission)


@pytest.mark.parametrize("submission", [Empty, OnlySeatZero, EachItsOwnSection, AllReaders])
def test_a_lazy_lock_fails_even_the_plainest_check(submission):
    assert shmcons.check(submission).verdict == "incomplete"
