"""Every handle under real threads. On a free-threaded Python, they truly run at once."""

import os
import secrets
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest
from support import HAS_NO_GIL

import shmcons
from shmcons.blocks.kernel import Descriptor
from shmcons.blocks.named import open_named, path_of
from shmcons.blocks.seats import Claim, is_held

THREADS = 4
ROUNDS = 1000 if HAS_NO_GIL else 100


@pytest.fixture
def name():
    name = f"test threads {secrets.token_hex(8)}"
    yield name
    with suppress(FileNotFoundError):
        os.unlink(path_of(name))


@pytest.fixture
def together():
    """Gives a function that calls `work(index)` in every thread at once, and lists the results."""
    barrier, interval = threading.Barrier(THREADS), sys.getswitchinterval()

    def start(work, index):
        barrier.wait()
        return work(index)

    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(THREADS) as pool:
        yield lambda work: list(pool.map(start, [work] * THREADS, range(THREADS)))
    sys.setswitchinterval(interval)
    assert not HAS_NO_GIL or not sys._is_gil_enabled()


@pytest.mark.skipif(not HAS_NO_GIL, reason="needs a free-threaded Python")
def test_no_import_turns_the_gil_back_on():
    script = (
        "import importlib, pkgutil, shmcons, sys\n"
        "for module in pkgutil.walk_packages(shmcons.__path__, 'shmcons.'):\n"
        "    importlib.import_module(module.name)\n"
        "print(sys._is_gil_enabled())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_consensus(together):
    for _ in range(ROUNDS // 10):
        with shmcons.Consensus(THREADS, protocol="gossip") as shared:
            decisions = together(lambda seat: shared.propose(seat % 2, seat=seat))
            assert set(decisions) == {shared.peek()}


def test_agreement_has_one_winner_in_each_slot(together, name):
    with shmcons.Agreement(name, procs=THREADS - 1, slots=ROUNDS, max_bytes=16, protocol="lean") as shared:
        columns = together(lambda index: [shared.propose([index, slot], slot) for slot in range(ROUNDS)])
    for slot, decisions in enumerate(zip(*columns, strict=True)):
        (winner,) = [index for index, decision in enumerate(decisions) if decision.won]
        assert all(decision.value == [winner, slot] for decision in decisions)


def test_decide_on_a_fresh_name(together, name):
    for _ in range(ROUNDS // 10):
        assert len(set(together(lambda index: shmcons.decide(name, index, procs=THREADS)))) == 1
        shmcons.Agreement(name).remove()


def test_a_cell_loses_no_update(together, name):
    with shmcons.Cell(name) as cell:
        counts = together(lambda _: [cell.update(lambda count: count + 1) for _ in range(10 * ROUNDS)])
    assert sorted(count for own in counts for count in own) == list(range(1, 10 * ROUNDS * THREADS + 1))


def test_a_lease_has_one_holder_and_rising_tokens(together, name):
    events = []

    def hold(_):
        for _ in range(ROUNDS // 10):
            with lease.acquire(60) as term:
                events.append(term.token)
                os.sched_yield()
                events.append(term.token)

    with closing(shmcons.Lease(name, None)) as lease:
        together(hold)
    assert events == sorted(events) and len(set(events)) == THREADS * (ROUNDS // 10)


def test_all_may_release_one_term(together, name):
    def release(_):
        term.release()
        return term.lost

    with closing(shmcons.Lease(name)) as lease:
        for _ in range(ROUNDS):
            term = lease.acquire(0)
            assert all(together(release))


def test_once_runs_once(together, name):
    for _ in range(ROUNDS // 10):
        runs = []
        results = together(lambda index, runs=runs: shmcons.once(name, lambda: runs.append(index) or index))
        assert results == runs * THREADS
        os.unlink(path_of(name))


def test_a_monitor_delivers_each_message_once_and_in_order(together, name):
    def talk(index):
        heard = []
        for number in range(ROUNDS // 3):
            while not monitor.broadcast(b"%d %d" % (index, number)):
                heard += monitor.receive()
            monitor.step()
            assert monitor.leader() in (monitor.seat, None)
            heard += monitor.receive()
        return [tuple(map(int, message.split())) for _, message in heard]

    with shmcons.Monitor(name, 2, delta=60) as monitor:
        heard = together(talk)
    sent = [(index, number) for index in range(THREADS) for number in range(ROUNDS // 3)]
    assert sorted(message for own in heard for message in own) == sent
    for own in heard:
        for index in range(THREADS):
            numbers = [number for sender, number in own if sender == index]
            assert numbers == sorted(numbers)


def test_a_monitor_may_be_closed_under_its_callers(together, name):
    def use(index):
        if index % 2:
            monitor.close()
            return bytes(open_named(name).registers)
        with pytest.raises(shmcons.BlockError, match="closed"):
            while True:
                monitor.broadcast(secrets.token_bytes(2000))
                monitor.receive()
        return None

    for _ in range(ROUNDS // 10):
        monitor = shmcons.Monitor(name, 2, thread=False)
        # Once a close has returned, the seat may be another's, so nothing more may be stored.
        assert set(together(use)) == {None, bytes(open_named(name).registers)}


def test_a_claim_may_be_released_while_it_hands_out_ports(together, name):
    block = open_named(name, lambda: ({"kind": "test"}, 1))

    def use(index):
        if index:
            claim.release()
            block.registers[:8] = bytes(8)
            return
        with suppress(shmcons.SeatError):
            while True:
                claim.newest_port().store(0, 1)

    for _ in range(ROUNDS):
        claim = Claim(block)
        assert claim.take([0]) == 0
        together(use)
        assert not any(block.registers[:8]) and not is_held(block, 0)


def test_no_two_descriptors_share_a_mark(together, name):
    path = open_named(name, lambda: ({"kind": "test"}, 1)).path

    def marks(_):
        descriptor = Descriptor()
        return [os.lseek(descriptor.open(path, os.O_RDWR), 0, os.SEEK_CUR) for _ in range(10 * ROUNDS)]

    assert len({mark for own in together(marks) for mark in own}) == 10 * ROUNDS * THREADS


def test_threads_may_simulate_at_once(together):
    def work(seed):
        return shmcons.simulate(procs=4, seed=seed, schedule="lockstep").work

    assert together(work) == [work(seed) for seed in range(THREADS)]
