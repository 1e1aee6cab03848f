import gc
import mmap
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from multiprocessing.shared_memory import SharedMemory
from pathlib import Path

import pytest
from handles.agreement_support import Child, python, resources, results_of, together
from support import eventually

from shmcons import BlockError, Consensus, Constants, SeatError
from shmcons.blocks.seats import is_held
from shmcons.protocols.binary.registry import BUILT_IN

ENDLESS = Constants(
    clock_cells=1 << 16, clock_sample=1 << 20, clock_zeros=0, vote_sample=1 << 24, budget=1 << 60
)
"""A call that outlasts any test."""


def path_of(consensus):
    return Path(consensus._block.path)


def has_started(consensus):
    return any(consensus._block.registers)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_workers_agree_under_each_start_method(method):
    with Consensus(3) as consensus:
        assert consensus.peek() is None
        calls = [partial(consensus.propose, seat % 2, seat=seat) for seat in range(3)]
        assert results_of(multiprocessing.get_context(method), calls) == [consensus.peek()] * 3
        path = path_of(consensus)
        assert path.exists()  # no worker's exit removed it
    assert not path.exists()


@pytest.mark.parametrize("protocol", BUILT_IN)
@pytest.mark.parametrize("bit", [0, 1])
def test_the_first_bit_stands_for_every_later_caller(protocol, bit):
    with Consensus(3, protocol=protocol) as consensus:
        assert consensus.propose(bit, seat=1) == bit
        copy = pickle.loads(pickle.dumps(consensus))
        assert [copy.propose(1 - bit, seat=seat) for seat in range(3)] == [bit] * 3
        assert copy.peek() == bit


@pytest.mark.slow
@pytest.mark.parametrize("procs", [1, 2, 3, 8, 64, 65])
def test_a_full_house_agrees(procs):
    with Consensus(procs) as consensus:
        decisions = together([partial(consensus.propose, 1 - seat % 2, seat=seat) for seat in range(procs)])
        assert decisions == [consensus.peek()] * procs
        assert decisions[0] in ((0, 1) if procs > 1 else (1,))


def test_threads_share_a_handle():
    for _ in range(10):
        with Consensus(8) as consensus, ThreadPoolExecutor(8) as pool:
            calls = [pool.submit(consensus.propose, seat % 2, seat=seat) for seat in range(8)]
            assert {call.result() for call in calls} == {consensus.peek()}


def test_a_seat_is_held_while_its_caller_is_stopped_and_comes_free_when_it_dies():
    with Consensus(2) as consensus:

        def stop_in_the_call():
            sys.setprofile(
                lambda frame, *_: frame.f_code.co_name == "publish" and signal.raise_signal(signal.SIGSTOP)
            )
            consensus.propose(1, seat=0)

        with Child(stop_in_the_call) as holder:
            assert holder.was_struck()
            with pytest.raises(SeatError, match="seat 0 is held"):
                consensus.propose(0, seat=0)
            assert consensus.propose(0, seat=1) == 1
        assert consensus.propose(0, seat=0) == 1


def test_ctrl_c_ends_a_call_and_frees_its_seat():
    with Consensus(2, constants=ENDLESS) as consensus:

        def interrupted():
            signal.signal(signal.SIGINT, signal.default_int_handler)
            with pytest.raises(KeyboardInterrupt):
                consensus.propose(1, seat=0)
            return is_held(consensus._block, 0)

        with Child(interrupted) as child:
            eventually(lambda: has_started(consensus))
            assert is_held(consensus._block, 0)
            os.kill(child.pid, signal.SIGINT)
            assert child.result() is False
        assert consensus.peek() is None


@pytest.mark.slow
def test_other_threads_run_during_a_call_and_cannot_take_its_seat():
    with Consensus(2, constants=ENDLESS) as consensus:

        def meanwhile():
            sys.setswitchinterval(1e6)  # so the GIL moves only when its holder lets go
            ThreadPoolExecutor(1).submit(consensus.propose, 1, seat=0)
            while not has_started(consensus):
                time.sleep(0.001)
            with pytest.raises(SeatError):
                consensus.propose(0, seat=0)
            return consensus.peek()

        with Child(meanwhile) as child:
            assert child.result() is None


def test_only_the_creator_removes_the_block():
    with Consensus(2) as consensus:
        path, pickled = path_of(consensus), pickle.dumps(consensus)
        Child(consensus.close).result()
        pickle.loads(pickled).close()
        python("import pickle, sys; pickle.loads(bytes.fromhex(sys.argv[1])).peek()", pickled.hex())
        assert path.exists()
        survivor = pickle.loads(pickled)
    assert not path.exists()
    assert survivor.propose(1, seat=0) == 1
    with pytest.raises(BlockError, match="gone"):
        pickle.loads(pickled)


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["pass", "del c", "raise SystemExit"])
def test_a_creator_that_never_closes_leaves_nothing_and_prints_nothing(ending):
    source = f"import shmcons; c = shmcons.Consensus(2); print(c._block.path); {ending}"
    assert not Path(python(source).strip()).exists()


def test_a_killed_creator_leaves_no_block():
    source = "import os, shmcons; c = shmcons.Consensus(2); print(c._block.path); os.kill(os.getpid(), 9)"
    done = subprocess.run([sys.executable, "-uc", source], capture_output=True, text=True)
    assert done.returncode == -signal.SIGKILL
    assert done.stdout.startswith("/dev/shm/")
    eventually(lambda: not Path(done.stdout.strip()).exists())


def test_a_closed_handle_says_so():
    consensus = Consensus(2)
    consensus.close()
    consensus.close()
    for use in consensus.peek, partial(consensus.propose, 0, seat=0), partial(pickle.dumps, consensus):
        with pytest.raises(BlockError, match="closed"):
            use()


def test_handles_leak_nothing():
    Consensus(2).close()  # starts the janitor
    gc.collect()
    before = resources()
    for _ in range(50):
        with Consensus(2, protocol="lean") as consensus:
            consensus.propose(0, seat=0)
    assert resources() == before


def test_bad_arguments_name_their_cause_and_decide_nothing():
    with Consensus(2) as consensus:
        for error, cause, call in [
            (ValueError, "procs", lambda: Consensus(0)),
            (ValueError, "procs", lambda: Consensus(4097)),
            (TypeError, "procs", lambda: Consensus("2")),
            (ValueError, "choose from", lambda: Consensus(2, protocol="paxos")),
            (TypeError, "Constants", lambda: Consensus(2, constants={"budget": 0})),
            (ValueError, "bit", lambda: consensus.propose(2, seat=0)),
            (TypeError, "bit", lambda: consensus.propose("1", seat=0)),
            (ValueError, "seat", lambda: consensus.propose(1, seat=2)),
            (ValueError, "seat", lambda: consensus.propose(1, seat=-1)),
            (TypeError, "positional", lambda: consensus.propose(1, 0)),
        ]:
            with pytest.raises(error, match=cause):
                call()
        assert not has_started(consensus)


def test_a_buffer_is_shared_by_handles_and_nothing_outside_it_is_touched():
    size = Consensus.nbytes(4)
    memory = mmap.mmap(-1, size + 128)

    def propose(seat):
        with Consensus(4, buffer=memoryview(memory)[64 : 64 + size]) as consensus:
            return consensus.propose(seat % 2, seat=seat)

    assert len(set(together([partial(propose, seat) for seat in range(4)]))) == 1
    assert any(memory[64:-64])
    assert not any(memory[:64] + memory[-64:])


def test_closing_gives_the_buffer_back_to_its_owner():
    memory = SharedMemory(create=True, size=Consensus.nbytes(2))
    try:
        with Consensus(2, buffer=memory.buf) as consensus:
            assert consensus.propose(1, seat=0) == 1
            with pytest.raises(TypeError, match="cannot be pickled"):
                pickle.dumps(consensus)
        with Consensus(2, buffer=memory.buf) as consensus:
            assert consensus.peek() == 1
        memory.close()  # raises if a view is left
    finally:
        memory.unlink()


def test_a_buffer_that_does_not_fit_is_refused():
    size = Consensus.nbytes(2)
    memory = memoryview(mmap.mmap(-1, 2 * size))
    for error, cause, buffer in [
        (ValueError, f"need {size:,}", memory[: size - 1]),
        (ValueError, "multiple of 8", memory[1:]),
        (TypeError, "writable", bytes(size)),
        (TypeError, "contiguous", memory[::2]),
        (TypeError, "contiguous", [0] * size),
    ]:
        with pytest.raises(error, match=cause):
            Consensus(2, buffer=buffer)
