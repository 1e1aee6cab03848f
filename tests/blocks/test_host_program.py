"""Handles inside a program that closes descriptors, forks, takes signals and changes its user."""

import gc
import itertools
import os
import random
import resource
import runpy
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress

import pytest
from handles.agreement_support import PACKAGE, Child, before_line, close_shortcut, file_of, fresh_name, python
from support import copy_unbuilt, needs_gil

from shmcons import Agreement, BlockError, Consensus, Error, Monitor, SeatError, decide
from shmcons.blocks.named import open_named
from shmcons.blocks.seats import Claim, is_held
from shmcons.registers.port import ENGINE

name = pytest.fixture(fresh_name)
compiled = pytest.mark.skipif(ENGINE != "compiled", reason="a handler can run inside interpreted clean-up")

SMALL = {"procs": 2, "max_bytes": 8, "protocol": "lean", "timeout": 0}


def take_over_descriptors():
    """Put an empty file of the program's own in the place of each of shmcons's descriptors."""
    files = []
    for number in map(int, os.listdir("/proc/self/fd")):
        with suppress(FileNotFoundError):
            if os.readlink(f"/proc/self/fd/{number}").startswith("/dev/shm/"):
                with tempfile.TemporaryFile() as file:
                    files.append((os.dup2(file.fileno(), number), os.fstat(number).st_ino))
    return files


def untouched(files):
    gc.collect()
    return all((os.fstat(number).st_ino, os.fstat(number).st_size) == (inode, 0) for number, inode in files)


def lines_of(attempt):
    """The results of attempt(1), attempt(2)... each in a child, until one gives None."""
    results = (Child(lambda line=line: attempt(line)).result() for line in itertools.count(1))
    return list(itertools.takewhile(lambda result: result is not None, results))


def test_a_daemonised_handle_claims_seats_on_its_own_block(name):
    def daemonised():
        agreement = Agreement(name)
        files = take_over_descriptors()
        with pytest.raises(SeatError, match="stayed held"):
            Agreement(name, timeout=0).propose(1)
        agreement._timeout = 0
        with pytest.raises(SeatError, match="stayed held"):
            agreement.propose(1)
        agreement.close()
        return len(files), untouched(files)

    Agreement(name, procs=1).close()
    with Claim(open_named(name)) as claim:
        claim.take([0])
        count, intact = Child(daemonised).result()
    assert count > 0 and intact


def test_a_daemonised_handle_works_by_name_and_never_on_the_names_next_block(name):
    def daemonised():
        agreement = Agreement(name, slots=2)
        take_over_descriptors()
        first = agreement.propose("first")
        agreement.remove()
        decide(name, "another block")
        with pytest.raises(BlockError, match=r"closed this handle's descriptor.*after daemonising"):
            agreement.propose("second", 1)
        return first, agreement.peek(0).value, agreement.peek(1)

    assert Child(daemonised).result() == (("first", True), "first", None)


def test_an_old_handle_spares_a_new_one_that_got_its_number(name):
    def reuse():
        old = open_named(name)
        number = old.descriptor.fileno()
        os.close(number)
        new = open_named(name)
        new.remove()
        del old
        return new.descriptor.fileno() == number

    decide(name, 1, **SMALL)
    assert Child(reuse).result()


def test_a_seat_outlasts_its_descriptor(name):
    def hold():
        with Claim(open_named(name)) as claim:
            claim.take([0])
            files = take_over_descriptors()
            held = is_held(open_named(name), 0)
        return held, is_held(open_named(name), 0), untouched(files)

    decide(name, 1, **SMALL)
    assert Child(hold).result() == (True, False, True)


@pytest.mark.slow
def test_descriptors_taken_over_at_any_line_are_neither_written_nor_closed(name):
    def attempt(line):
        file_of(name).unlink(missing_ok=True)
        files, struck = [], []
        try:
            with before_line(line, lambda: (struck.append(1), files.extend(take_over_descriptors()))):
                outcome = decide(name, "mine", **SMALL)
        except BlockError:
            outcome = "refused"
        assert untouched(files)
        assert decide(name, "mine", **SMALL) == "mine"
        return outcome if struck else None

    decide(name, "warm", **SMALL)
    assert set(lines_of(attempt)) == {"mine", "refused"}


def test_no_block_or_seat_sits_on_a_closed_standard_stream(name):
    def without_streams():
        os.closerange(0, 3)
        with Agreement(name), Consensus(2), Claim(open_named(name)) as claim:
            claim.take([0])
            return [number for number in range(3) if os.path.exists(f"/proc/self/fd/{number}")]

    assert Child(without_streams).result() == []


@pytest.mark.slow
@pytest.mark.parametrize("contested", [False, True])
def test_a_child_forked_at_any_line_agrees_or_is_refused(name, contested):
    def attempt(line):
        file_of(name).unlink(missing_ok=True)
        agreement, (gate, go), children = Agreement(name, **SMALL), os.pipe(), []
        if contested:
            close_shortcut(name)

        def fork():
            children.append(os.fork())
            if children == [0]:
                os.read(gate, 1)
            else:
                raise KeyboardInterrupt  # the parent gives its seat back, and then takes it anew

        try:
            with before_line(line, fork):
                outcome = agreement.propose("child").value
        except (KeyboardInterrupt, Error) as error:
            outcome = type(error).__name__
        if children == [0]:
            os._exit(0 if outcome == agreement.peek().value else 2 if outcome.endswith("Error") else 1)
        if not children:
            return None
        decided = agreement.propose("parent").value
        os.write(go, b"!")
        status = os.waitstatus_to_exitcode(os.waitpid(children[0], 0)[1])
        assert agreement.peek().value == decided
        return status

    decide(name, "warm", **SMALL)
    assert set(lines_of(attempt)) == {0, 2}


def test_a_port_is_dead_without_its_seat(name):
    decide(name, 1, **SMALL)
    with Claim(open_named(name)) as claim:
        claim.take([0])
        with pytest.raises(SeatError, match="forked"):
            Child(lambda: claim.port.store(0, 7)).result()
        assert claim.port.load(0) != 7
    with pytest.raises(SeatError, match="given back"):
        claim.port.store(0, 7)
    with pytest.raises(SeatError, match="dropped"):
        Claim(open_named(name)).port.store(0, 7)


@pytest.mark.slow
def test_a_handler_may_call_the_handle_again_at_any_line(name):
    def attempt(line):
        file_of(name).unlink(missing_ok=True)
        agreement, inner = Agreement(name, **SMALL), []
        with before_line(line, lambda: inner.append(agreement.propose("inner"))):
            outer = agreement.propose("outer")
        if inner:
            assert inner[0].value == outer.value and inner[0].won != outer.won
            return outer.value
        return None

    assert set(lines_of(attempt)) == {"inner", "outer"}


@pytest.mark.slow
@compiled
def test_every_real_interrupt_reaches_the_caller_and_leaves_no_seat(name):
    def call_until_interrupted(consensus, delay, ignored):
        signal.setitimer(signal.ITIMER_REAL, delay)
        while not ignored:  # in a frame of its own: Python 3.13 lets a signal at a loop's jump escape a try
            decide(name, 1)
            consensus.propose(1, seat=0)

    def interrupted():
        draw, ignored, held = random.Random(0), [], 0
        sys.unraisablehook = ignored.append
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        with Consensus(2, protocol="lean") as consensus:
            for _ in range(2000):
                try:
                    call_until_interrupted(consensus, draw.uniform(2e-5, 2e-4), ignored)
                except KeyboardInterrupt:  # the traceback still keeps every frame alive
                    held += is_held(consensus._block, 0)
        return len(ignored), held

    decide(name, 1, **SMALL)
    assert Child(interrupted).result() == (0, 0)


@pytest.mark.slow
def test_a_handlers_own_oserror_is_not_mistaken_for_the_kernels(name):
    def time_out():
        raise TimeoutError("the program's alarm")

    def attempt(line):
        file_of(name).unlink(missing_ok=True)
        with suppress(TimeoutError), before_line(line, time_out):
            decide(name, 1, **SMALL)
            return None
        return "raised"

    decide(name, "warm", **SMALL)
    assert len(lines_of(attempt)) > 50


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as two users")
def test_a_handle_used_after_a_change_of_user_says_so(name):
    def as_another(call):
        with pytest.raises(BlockError, match="changed its user from uid 0 to 54321"):
            Child(lambda: (os.setuid(54321), call())).result()

    with Agreement(name) as agreement:
        as_another(lambda: agreement.propose(1))
        as_another(agreement.remove)


def test_a_python_built_without_linuxs_constants_works(name):
    source = """if True:
        import fcntl, os, sys
        for module, constant in (os, "O_TMPFILE"), (fcntl, "F_OFD_SETLK"), (fcntl, "F_OFD_GETLK"):
            vars(module).pop(constant, None)
        import shmcons
        print(shmcons.decide(sys.argv[1], 7))
    """
    assert python(source, name) == "7\n"


def test_a_consensus_writes_to_no_descriptor_that_a_daemon_has_reused():
    source = """if True:
        import os, tempfile, shmcons
        before = shmcons.Consensus(2)
        os.closerange(3, 100)
        files = [tempfile.TemporaryFile() for _ in range(20)]
        with shmcons.Consensus(2) as after:
            print(after.propose(1, seat=0), end=" ")
        before.close()
        del before, after
        print({os.fstat(file.fileno()).st_size for file in files})
        [file.close() for file in files]
    """
    assert python(source) == "1 {0}\n"


def test_handles_work_with_more_than_1024_descriptors_open(name):
    def crowded():
        resource.setrlimit(resource.RLIMIT_NOFILE, (2048, 2048))
        while os.dup(2) < 1100:
            pass
        with Consensus(2) as consensus, Monitor(f"{name} group", 1) as monitor:
            monitor.remove()
            return decide(name, 5), consensus.propose(1, seat=0), monitor.leader()

    assert Child(crowded).result() == (5, 1, 0)


def test_a_handle_in_a_cycle_of_garbage_is_collected_whole(name):
    source = """if True:
        import gc, pathlib, sys, shmcons
        ring = [shmcons.Agreement(sys.argv[1])]
        ring.append(ring)
        del ring
        gc.collect()
        print("/dev/shm" in pathlib.Path("/proc/self/maps").read_text(), end="")
    """
    assert python(source, name) == "False"


def test_a_32_bit_python_is_refused(monkeypatch):
    interpreted = runpy.run_path(f"{PACKAGE}/registers/port.py")
    monkeypatch.setattr(sys, "maxsize", 2**31 - 1)
    with pytest.raises(Error, match="32-bit Python"):
        interpreted["check_machine"]()


@pytest.mark.slow
@needs_gil
def test_the_interpreted_engine_keeps_the_same_promises(tmp_path):
    copy_unbuilt(tmp_path)
    chosen = "daemonised or number or outlasts or standard_stream or port_is_dead or change_of_user or reused"
    line = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__, "-k", chosen]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    which = [sys.executable, "-c", "import shmcons.blocks.kernel as kernel; print(kernel.__file__)"]
    assert subprocess.check_output(which, cwd=tmp_path, text=True).endswith("kernel.py\n")
