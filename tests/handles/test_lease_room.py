"""A lease that nobody uses takes no room, and its tokens still rise."""

import itertools
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from unittest.mock import patch

import pytest
from handles.agreement_support import Child, file_of, private_folder, python, together
from handles.cell_support import Flag, as_another, holder, is_free, stop, wait_until_asleep
from support import ROOT, command

import shmcons
from shmcons import Lease
from shmcons.handles.lease import bid, removal, tokens

folder = pytest.fixture(private_folder, autouse=True)


def leftovers(folder):
    return [each.name for each in folder.iterdir() if not each.name.startswith("shmcons.tokens.")]


def token_of(name, **settings):
    with Lease(name, **settings).acquire(timeout=0) as term:
        return term.token


def sweep_by_opening_another(folder):
    tokens.open_tokens(str(folder)).next_sweep = 0
    Lease("another")


def test_the_block_stays_just_while_somebody_has_it_open_holds_it_or_waits(folder):
    first, second = Lease("key"), Lease("key")
    first.close()
    term = second.acquire()
    del second
    assert shmcons.names() == ["key"]
    with Child(lambda: token_of("key") if is_free("key", 30) else None) as waiter:
        wait_until_asleep(waiter)
        stop(waiter)
        term.release()
        assert shmcons.names() == ["key"]
        assert waiter.result() > term.token
    assert leftovers(folder) == []


def test_kept_terms_and_closed_handles_keep_no_file_open(folder):
    kept = []
    for key in range(20):
        with (lease := Lease(f"key {key}")).acquire() as term:
            kept += lease, term
        lease.close()
    with open("/proc/self/maps") as maps:
        assert f"{folder}/shmcons-" not in maps.read()


@pytest.mark.slow
def test_handles_that_last_until_exit_leave_nothing_and_print_nothing(folder):
    python("""if True:
        import shmcons, sys, threading, time
        lease, sys.outlasts_the_modules = shmcons.Lease("key"), shmcons.Lease("late")
        kept = [shmcons.Lease("kept")]
        threading.Thread(target=lambda _: time.sleep(600), args=kept, daemon=True).start()
        with lease: pass
    """)
    assert leftovers(folder) == []
    assert command("rm", "--if-idle", "key").returncode == 0


def test_a_child_that_uses_an_inherited_handle_removes_the_block_if_it_is_last(folder):
    lease, holding, closed = Lease("key"), Flag(), Flag()

    def hold():
        with lease:
            holding.set()
            closed.wait()
        lease.close()

    with Child(hold) as child:
        holding.wait()
        lease.close()
        assert not is_free("key")
        closed.set()
        child.result()
    assert leftovers(folder) == []


@pytest.mark.parametrize("tidy", [sweep_by_opening_another, lambda _: shmcons.names()], ids=["open", "list"])
def test_what_killed_processes_left_is_swept_and_nothing_else(folder, tidy):
    def hold_many():
        terms = [Lease(f"key {key}").acquire() for key in range(100)]
        return terms[-1].token

    last = Child(hold_many).result()
    with holder("held"), shmcons.Cell("cell", procs=1):
        tidy(folder)
        assert sorted(leftovers(folder)) == sorted(file_of(each).name for each in ("held", "cell"))
    with clock_stepped_back():
        assert token_of("key 99") > last


def clock_stepped_back():
    stack = ExitStack()
    for module in bid, tokens:
        stack.enter_context(patch.object(module, "wall_ns", lambda: time.time_ns() - 3600 * 10**9))
    return stack


@pytest.mark.parametrize("removal", ["closing", "if idle", "by force"])
@pytest.mark.parametrize("floor", [0, 1 << 60], ids=["clock", "floor"])
def test_tokens_rise_over_a_removal_although_the_clock_steps_back(folder, removal, floor):
    lease = Lease("key", floor=floor)
    with lease.acquire() as first:
        if removal == "by force":
            assert shmcons.remove("key")
    assert lease.remove(if_idle=True) if removal == "if idle" else not lease.close()
    with clock_stepped_back():
        assert first.token < token_of("key") < token_of("key")
    assert leftovers(folder) == [] and sum(each.lstat().st_blocks for each in folder.iterdir()) <= 8


def test_one_leases_floor_lifts_no_other():
    assert token_of("key", floor=1 << 60) > 1 << 60 > token_of("other")


@pytest.mark.slow
def test_more_processes_than_seats_may_remember_tokens():
    def remember(done):
        token_of(f"key {os.getpid()}")
        done.set()
        signal.pause()

    with ExitStack() as children:
        done = Flag()
        for _ in range(33):
            children.enter_context(Child(lambda: remember(done)))
            done.wait()
        last = Child(lambda: token_of("last")).result()
    with clock_stepped_back():
        assert token_of("last") > last


def remover_struck(call, fault, is_after):
    """A child that closes the last handle, and strikes itself just before or after that call of `os`."""

    def body():
        real = getattr(os, call)

        def striking(*arguments):
            setattr(os, call, real)
            if not is_after:
                os.kill(os.getpid(), fault)
            real(*arguments)
            if is_after:
                os.kill(os.getpid(), fault)

        lease = Lease("key")
        lease.acquire().release()
        setattr(os, call, striking)
        lease.close()

    child = Child(body)
    assert child.was_struck()
    return child


@pytest.mark.parametrize("fault", [signal.SIGSTOP, signal.SIGKILL], ids=["stopped", "killed"])
@pytest.mark.parametrize(("call", "is_after"), [*itertools.product(["rename", "unlink"], [False, True])])
def test_a_struck_remover_delays_nobody_and_takes_nobodys_lease(folder, fault, call, is_after):
    with remover_struck(call, fault, is_after) as remover:
        assert is_free("key")
        with Lease("key").acquire(timeout=0) as term:
            sweep_by_opening_another(folder)
            if fault == signal.SIGSTOP:
                remover.result()
            assert not term.lost and not is_free("key")
    sweep_by_opening_another(folder)
    assert leftovers(folder) == []


def test_without_the_veto_a_stopped_remover_lets_a_second_holder_in(monkeypatch):
    monkeypatch.setattr(bid, "veto_removal", lambda _: None)
    with remover_struck("rename", signal.SIGSTOP, False) as remover, Lease("key"):
        remover.result()
        assert is_free("key")


def test_a_veto_whose_remover_is_killed_goes_with_the_block(folder):
    with remover_struck("rename", signal.SIGSTOP, False):
        assert is_free("key")
        assert any(each.startswith(removal.EXIT_PREFIX) for each in leftovers(folder))
    assert is_free("key") and leftovers(folder) == []


@pytest.mark.slow
def test_processes_that_open_and_drop_one_lease_exclude_each_other(folder, tmp_path):
    def turns():
        blocks = set()
        for _ in range(150):
            with Lease("key").acquire() as term:
                os.mkdir(tmp_path / "inside")
                blocks.add(file_of("key").read_bytes()[16:32])
                with (tmp_path / "tokens").open("a") as file:
                    print(term.token, file=file)
                os.rmdir(tmp_path / "inside")
            time.sleep(0.001)
        return blocks

    assert len(set().union(*together([turns] * 3))) > 3
    taken = [*map(int, (tmp_path / "tokens").read_text().split())]
    assert taken == sorted(set(taken)) and len(taken) == 450 and leftovers(folder) == []


def test_filling_slots_reads_a_bounded_number_of_records_each(monkeypatch):
    reads = []
    monkeypatch.setattr(
        "shmcons.handles.lease.openings.is_alive", lambda slot, *_, **__: not reads.append(slot)
    )
    lease = Lease("gpus", slots=150)
    terms = [lease.acquire(timeout=0) for _ in range(150)]
    assert [term.slot for term in terms] == [*range(150)] and len(reads) <= 32 * 150
    monkeypatch.undo()
    terms[140].release(), terms[100].release()
    assert [as_another(lease.acquire, 0).slot for _ in range(2)] == [100, 140]
    lease.close()


def test_a_dead_holders_high_slot_is_found_too():
    lease = Lease("gpus", slots=34)
    for _ in range(33):
        lease.acquire()
    Child(lambda: lease.acquire().slot).result()
    assert lease.acquire(timeout=0).slot == 33
    lease.close()


@pytest.mark.slow
def test_a_short_soak_of_leases_that_come_and_go():
    soak = [sys.executable, ROOT / "scripts/soak.py", "lease", "--count", "1000"]
    found = json.loads(subprocess.check_output(soak))
    assert found["held"] and found["blocks"] > 8 and found["kills"]
