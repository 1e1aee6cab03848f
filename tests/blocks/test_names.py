"""Listing names, keeping them apart, and removing the idle ones."""

import itertools
import os
import pickle
import signal
from argparse import Namespace
from contextlib import ExitStack, closing

import pytest
from handles.agreement_support import before_line, file_of, fresh_name, fresh_names, stopped_in_seat
from handles.cell_support import as_another, holder, stop
from support import command, command_json, refusal

import shmcons
from shmcons import Agreement, Cell, Lease, Monitor, once, remove
from shmcons.blocks.named import open_named
from shmcons.blocks.seats import Claim
from shmcons.cli import rm

name, names = pytest.fixture(fresh_name), pytest.fixture(fresh_names)

MAKERS = {
    "agreement": lambda name: shmcons.decide(name, 1, protocol="conciliator"),
    "cell": lambda name: Cell(name, procs=1).compare_and_set(0, 1),
    "lease": lambda name: Lease(name),
    "monitor": lambda name: Monitor(name, 2).close(),
    "once": lambda name: once(name, lambda: 1),
}


@pytest.fixture
def namespace(name, monkeypatch):
    monkeypatch.setenv("SHMCONS_NAMESPACE", f"../{name}")
    yield f"../{name}"
    monkeypatch.setenv("SHMCONS_NAMESPACE", f"../{name}")
    for each in shmcons.names():
        remove(each)


@pytest.mark.slow
def test_a_namespace_has_names_of_its_own_of_every_kind(name, namespace, monkeypatch):
    _open = [make(f"{name} {kind}") for kind, make in MAKERS.items()]
    assert shmcons.names() == [f"{name} {kind}" for kind in MAKERS]
    assert shmcons.names(f"{name} c") == [f"{name} cell"]
    assert [block["kind"] for block in command_json("ls", "--prefix", name)["blocks"]] == [*MAKERS]
    for other in "", f"{namespace}2":
        monkeypatch.setenv("SHMCONS_NAMESPACE", other)
        assert shmcons.names(name) == [] and not remove(f"{name} once")
    assert command_json("ls", "--prefix", name)["other_namespaces"] >= len(MAKERS)
    monkeypatch.setenv("SHMCONS_NAMESPACE", namespace)
    assert all(remove(each, if_idle=True) for each in shmcons.names()) and shmcons.names() == []


def test_a_lease_and_its_pickle_stay_in_their_namespace(name, namespace, monkeypatch):
    lease = Lease(name)
    lease.remove()
    monkeypatch.delenv("SHMCONS_NAMESPACE")
    with lease.acquire(), pytest.raises(TimeoutError):
        as_another(pickle.loads(pickle.dumps(lease)).acquire, timeout=0)
    assert shmcons.names(name) == []


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_ls_counts_the_blocks_of_other_users(name):
    Cell(name, procs=1)
    os.chown(file_of(name), 65534, 65534)
    assert shmcons.names(name) == [] and "to other users" in command("ls", "--prefix", name).stdout


@pytest.mark.slow
def test_rm_takes_a_prefix_and_leaves_what_is_in_use(names):
    busy, idle, other = map(names, ("/busy", "/idle", " other"))
    _open = Lease(idle), Lease(other)
    with holder(busy):
        assert "in use" in refusal("rm", "--if-idle", "--prefix", names("/"), status=3)
        assert command("rm", "--if-idle", "-f", busy, idle).returncode == 0
    assert shmcons.names(names()) == [other]


def test_an_empty_prefix_clears_only_a_namespace(namespace, monkeypatch):
    Cell("any", procs=1)
    assert command("rm", "--prefix", "").returncode == 0 and shmcons.names() == []
    monkeypatch.delenv("SHMCONS_NAMESPACE")
    monkeypatch.setattr(rm, "remove", None)  # whatever happens, this user's real names stay
    with pytest.raises(ValueError, match="all your names"):
        rm.execute(Namespace(names=[], prefix="", force=True, if_idle=False))


def test_a_name_of_any_kind_stays_while_it_is_in_use(names):
    with ExitStack() as users:
        stop(users.enter_context(holder(names("frozen"), 0.001)))
        users.enter_context(stopped_in_seat(lambda: Agreement(names("agreement")).propose(1)))
        users.enter_context(Cell(names("cell"), procs=1)).compare_and_set(0, 1)
        users.enter_context(Monitor(names("monitor"), 2))
        lease = users.enter_context(closing(Lease(names("last slot"), slots=2)))
        with lease.acquire():
            lease.acquire()
        every = [*map(names, ("frozen", "agreement", "cell", "monitor", "last slot", "once"))]
        assert once(names("once"), lambda: [remove(each, if_idle=True) for each in every]) == [False] * 6
    assert [remove(each, if_idle=True) for each in every[1:4] * 2] == [True] * 3 + [False] * 3
    assert shmcons.names(names()) == [names("once")]


def test_a_removal_at_any_line_of_an_acquire_lets_no_second_holder_in(name):
    for line in itertools.count(1):
        removed = []
        with closing(Lease(name)) as lease, closing(Lease(name)) as third:
            with before_line(line, lambda: removed.append(remove(name, if_idle=True))):  # noqa: B023
                term = lease.acquire(timeout=0)
            with pytest.raises(TimeoutError):
                as_another(third.acquire, timeout=0)
            assert not term.lost
        if not removed:
            break
    assert line > 30


def test_one_try_outlasts_a_removal_that_is_under_way(name):
    with closing(Lease(name)) as lease:
        lease.acquire().release()
        block = open_named(name)
        with Claim(block) as remover:
            assert remover.take_all()
            earlier = signal.signal(signal.SIGALRM, lambda *_: (block.remove(), remover.release()))
            signal.setitimer(signal.ITIMER_REAL, 0.02)
            try:
                assert not lease.acquire(timeout=0).lost and not block.has_name()
            finally:
                signal.setitimer(signal.ITIMER_REAL, 0)
                signal.signal(signal.SIGALRM, earlier)
