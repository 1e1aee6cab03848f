"""Cell, Lease and once in a program that does something awkward at any line, or whose blocks are damaged.

The last test runs the others again interpreted, where the protocol's own lines are among those struck.
"""

import itertools
import os
import random
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing, suppress

import pytest
from handles.agreement_support import Child, before_line, file_of, fresh_name, struck_at
from handles.cell_support import STRIDE, Flag, add_one, as_another, state_of
from support import ROOT, copy_unbuilt, needs_gil

from shmcons import BlockError, Cell, Error, Lease, once
from shmcons.blocks.named import open_named
from shmcons.handles.cell.plan import plan_of
from shmcons.registers.port import ENGINE, Port

name = pytest.fixture(fresh_name)
compiled = pytest.mark.skipif(ENGINE != "compiled", reason="a handler can run inside interpreted clean-up")


@pytest.fixture(autouse=True)
def no_sweeps(monkeypatch):
    """Their lines depend on what else lies in the folder."""
    monkeypatch.setattr("shmcons.handles.lease.spec.sweep_if_due", lambda _: None)


def each_line(attempt, name):
    """The set of attempt(line) on a fresh block, until it says None because that line was never reached."""
    outcomes = set()
    for line in itertools.count(1, STRIDE):
        file_of(name).unlink(missing_ok=True)
        if (outcome := attempt(line)) is None:
            return outcomes
        outcomes.add(outcome)
    raise AssertionError


def appending(word):
    return lambda words: [*words, word]


def interrupt():
    raise KeyboardInterrupt


def hold_briefly(name):
    with Lease(name).acquire(timeout=0) as term:
        return term.token


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "stopped"])
def test_a_write_struck_at_any_line_is_whole_or_absent_and_delays_nobody(name, fault):
    def attempt(line):
        cell = Cell(name, [], procs=1, max_bytes=32, timeout=0)
        with struck_at(line, fault, lambda: (cell.update(appending("a")), cell.close())) as child:
            if not child.was_struck():
                return None
            for word in "bcd":
                cell.update(appending(word))
            if fault == signal.SIGSTOP:
                child.result()
        version, words = cell.get()
        assert version == len(words)
        return "".join(words)

    assert each_line(attempt, name) == {"abcd", "bcd" if fault == signal.SIGKILL else "bcda"}


def test_a_handler_may_update_the_same_cell_at_any_line(name):
    def attempt(line):
        cell, inner = Cell(name, procs=1, max_bytes=8, timeout=0), []
        cell.update(add_one)

        with before_line(line, lambda: inner.append(cell.update(add_one))):
            outer = cell.update(lambda number: cell.get() and number + 1), cell.get()
        return (outer[0], *inner) if inner else None

    assert each_line(attempt, name) == {(2, 3), (3, 2)}


def test_a_child_forked_in_a_write_never_shares_its_parents_seat(name):
    def attempt(line):
        cell, children, go = Cell(name, [], procs=1, max_bytes=32), [], Flag()
        cell.update(appending("a"))

        def fork():
            children.append(os.fork())
            if children == [0]:
                go.wait()

        try:
            with before_line(line, fork):
                cell.update(lambda words: [*words, "c" if children == [0] else "p"])
        finally:
            if children == [0]:
                os._exit(0 if isinstance(sys.exc_info()[1], Error | None) else 1)
        if not children:
            return None
        cell.update(appending("z"))
        go.set()
        assert os.waitpid(children[0], 0)[1] == 0
        return "".join(cell.get()[1])

    assert {"apzc"} <= each_line(attempt, name) <= {"apz", "apzc"}


@pytest.mark.slow
@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "stopped"])
def test_a_lease_outlives_a_holder_struck_at_any_line(name, fault):
    def attempt(line):
        lease = Lease(name, 0.001)

        def hold():
            with suppress(TimeoutError), lease.acquire(timeout=0) as term:
                return term.token, term.lost

        with struck_at(line, fault, hold) as child:
            if not child.was_struck():
                return None
            with Lease(name, None).acquire(timeout=30) as mine:
                theirs = child.result() if fault == signal.SIGSTOP else None
                assert not mine.lost and (theirs is None or theirs[0] < mine.token)
        return True

    assert each_line(attempt, name) == {True}


@compiled
@pytest.mark.parametrize("call", [hold_briefly, lambda name: once(name, int)], ids=["lease", "once"])
def test_a_call_interrupted_at_any_line_holds_nothing(name, call):
    def attempt(line):
        try:
            with before_line(line, interrupt):
                call(name)
        except KeyboardInterrupt:  # its traceback keeps every frame alive
            return len(state_of(name)["held_seats"]) if file_of(name).exists() else 0
        return None

    call(name)
    assert each_line(attempt, name) == {0}
    call(name)


@pytest.mark.slow
def test_a_child_forked_while_acquiring_never_shares_the_term(name):
    def attempt(line):
        lease, children, go, term = Lease(name, None), [], Flag(), None

        def fork():
            children.append(os.fork())
            if children == [0]:
                signal.alarm(60)  # in case the parent fails first
                go.wait()

        try:
            with suppress(Error, TimeoutError), before_line(line, fork):
                term = lease.acquire(timeout=0)
        finally:
            if children == [0]:
                os._exit(bool(sys.exc_info()[1] or (term and not term.lost)))
        with term:
            go.set()
            return (os.waitpid(children[0], 0)[1], term.lost) if children else None

    assert Child(lambda: each_line(attempt, name)).result() == {(0, False)}


def test_a_handler_may_acquire_at_any_line(name):
    def attempt(line):
        lease, terms, struck = Lease(name, None), [], []

        def acquire():
            with suppress(TimeoutError):
                terms.append(lease.acquire(timeout=0))

        with closing(lease):
            with before_line(line, lambda: (struck.append(1), acquire())):
                acquire()
            found = len({term.token for term in terms}), *(term.lost for term in terms)
        return found if struck else None

    # Interpreted, the handler can come between winning a term and noting whose it is.
    assert each_line(attempt, name) - (set() if ENGINE == "compiled" else {(1, False)}) == {(1, False, False)}


def test_a_handler_that_calls_once_again_gets_the_result_or_an_error(name):
    def attempt(line):
        inner = []

        def call_again():
            try:
                inner.append(once(name, lambda: "inner", max_bytes=8))
            except Error as error:
                inner.append("refused" if "would wait for ever" in str(error) else error)

        with before_line(line, call_again):
            outer = once(name, lambda: "outer", max_bytes=8)
        return (outer, *inner) if inner else None

    assert each_line(attempt, name) == {("inner", "inner"), ("outer", "refused"), ("outer", "outer")}


def test_handles_work_after_the_program_takes_over_their_descriptors(name):
    def daemonised():
        cell, lease = Cell(name), Lease(f"{name} lease", None)
        cell.update(add_one)
        with lease.acquire() as term, tempfile.TemporaryFile() as file:
            numbers = [int(number) for number in os.listdir("/proc/self/fd")]
            ours = [
                each for each in numbers if os.path.realpath(f"/proc/self/fd/{each}").startswith("/dev/shm/")
            ]
            for number in ours:
                os.dup2(file.fileno(), number)
            with pytest.raises(TimeoutError):
                as_another(lease.acquire, timeout=0.01)
            assert (cell.update(add_one), state_of(name)["held_seats"], term.lost) == (2, [0], False)
        lease.acquire(timeout=30).release()
        lease.remove()
        cell.close()
        return len(ours) > 0, {os.fstat(number).st_size for number in ours}

    assert Child(daemonised).result() == (True, {0})


@pytest.mark.slow
@compiled
def test_every_real_interrupt_reaches_the_caller_and_leaves_no_term(name):
    def take_turns(lease, ignored):  # CPython 3.13 puts a loop's jump outside the `try` around it
        while not ignored:
            with lease.acquire(timeout=0):
                pass

    def interrupted():
        draw, ignored, held, lease = random.Random(0), [], 0, Lease(name, None)
        sys.unraisablehook = ignored.append
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        for _ in range(1500):
            try:
                signal.setitimer(signal.ITIMER_REAL, draw.uniform(2e-5, 3e-4))
                take_turns(lease, ignored)
            except KeyboardInterrupt:
                held += state_of(name)["holder"] is not None
        return len(ignored), held

    assert Child(interrupted).result() == (0, 0)


@compiled
def test_a_with_that_is_abandoned_after_entering_releases(name):
    class Struck(Lease):
        def __enter__(self):
            super().__enter__()
            assert state_of(name)["holder"] is not None
            raise KeyboardInterrupt  # as a signal handler can here on CPython 3.14

    lease = Struck(name)
    with pytest.raises(KeyboardInterrupt), lease:
        pass
    assert state_of(name)["holder"] is None


def test_nothing_else_that_is_dropped_ends_a_term(name):
    term = Lease(name, None).acquire()
    leave = term.__exit__
    term.__enter__()
    del leave
    ExitStack().enter_context(term)
    assert not term.lost
    with ExitStack() as stack:
        stack.enter_context(term)
    assert term.lost


USES = {
    "cell": lambda name: Cell(name, procs=3, max_bytes=16, timeout=0).update(lambda _: [1, "two"]),
    "lease": hold_briefly,
    "once": lambda name: once(name, lambda: [1, "two"], timeout=0, max_bytes=16),
}


@pytest.mark.slow
@compiled
@pytest.mark.parametrize("kind", USES)
def test_a_flipped_bit_gives_an_answer_or_an_error(name, kind):
    draw, outcomes, _open = random.Random(0), set(), kind == "lease" and Lease(name)
    for _ in range(3):
        USES[kind](name)
    block = open_named(name)
    port, sound, origin = Port(block.registers), bytes(block.registers), plan_of(block).origin
    for region, _ in itertools.product(plan_of(block).layout.regions, range(150)):
        address = origin + region.start + draw.randrange(min(region.size, draw.choice([4, 24])))
        port.store(address, port.load(address) ^ 1 << draw.choice([draw.randrange(16), draw.randrange(64)]))
        for call in state_of, USES[kind], USES[kind]:
            try:
                call(name)
                outcomes.add("answer")
            except BlockError as error:
                assert "damaged" in str(error)
                outcomes.add("error")
        block.registers[:] = sound
    assert outcomes == {"answer", "error"}


@pytest.mark.slow
@compiled
@needs_gil
def test_all_of_that_holds_in_an_unbuilt_checkout(tmp_path):
    copy_unbuilt(tmp_path)
    others = [
        f"{ROOT}/tests/handles/test_{each}"
        for each in (
            "once.py",
            "cell.py::test_wait_returns_once_the_version_differs",
            "lease.py::test_a_death_wakes_a_sleeping_waiter",
            "lease.py::test_a_frozen_holder_is_deposed_by_its_own_setting_and_learns_of_it",
        )
    ]
    line = [sys.executable, "-m", "pytest", "-qx", "-rs", "-p", "no:cacheprovider", __file__, *others]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert "inside interpreted clean-up" in done.stdout
