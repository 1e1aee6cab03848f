import asyncio
import ctypes
import gc
import itertools
import json
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from handles.agreement_support import Child, before_line, file_of, fresh_name, python, resources, together
from handles.cell_support import add_one, state_of
from support import ROOT, eventually

from shmcons import Agreement, BlockError, Cell, IncompleteError, Lease, SeatError, remove
from shmcons.blocks.named import open_named
from shmcons.blocks.seats import SEAT_BYTES, Claim
from shmcons.handles.cell import waiting
from shmcons.handles.cell.plan import plan_of
from shmcons.registers.port import Port

name = pytest.fixture(fresh_name)


def test_a_write_needs_the_current_version(name):
    with Cell(name, default="a") as cell:
        assert cell.get() == (0, "a")
        assert cell.compare_and_set(0, "b") is True
        assert [cell.compare_and_set(version, "c") for version in (0, 2, 1 << 80)] == [False] * 3
        assert cell.compare_and_set(1, "b")
        assert cell.update(str.upper) == "B"
        assert Cell(name).get() == (3, "B")


@pytest.mark.parametrize(
    "value", [None, b"", b"\0\xff", "é\ud800", -(10**40), 1.5, True, {"a": [1]}, "x" * 4096], ids=type
)
def test_values_come_back_as_they_went_in(name, value):
    cell = Cell(name, value)
    assert cell.get() == (0, value)
    for version, each in enumerate(["y" * 4096, "z" * 4096, value]):
        assert cell.compare_and_set(version, each)
    assert cell.get() == (3, value) and type(cell.get()[1]) is type(value)


def test_the_creators_default_is_everyones(name):
    first, second = Cell(name, [1]), Cell(name, [2])
    first.get()[1].append("a copy")
    assert first.get() == second.get() == (0, [1])


def test_a_refused_call_changes_nothing(name):
    for bad, error in ({"default": (1,)}, TypeError), ({"default": "xx", "max_bytes": 1}, ValueError):
        with pytest.raises(error):
            Cell(name, **bad)
    with pytest.raises(ValueError, match="lower procs or max_bytes"):
        Cell(name, max_bytes=10**30)
    with pytest.raises(BlockError, match="no block named"):
        Cell(name, create=False)
    assert not file_of(name).exists()
    cell = Cell(name, max_bytes=4)
    with pytest.raises(ValueError, match="max_bytes is 4"):
        cell.update(lambda _: "12345")
    with pytest.raises(ZeroDivisionError):
        cell.update(lambda number: 1 / number)
    with pytest.raises(TypeError, match="version must be a whole number"):
        cell.compare_and_set(cell.get(), 1)
    assert cell.get() == (0, 0)


def test_a_name_has_one_kind_and_one_shape(name):
    Cell(name, procs=3)
    for other in Agreement, Lease:
        with pytest.raises(BlockError, match="kind='cell'"):
            other(name)
    with pytest.raises(BlockError, match="procs=3, not procs=4"):
        Cell(name, procs=4)


def test_closing_removing_and_pickling(name):
    before, cell = resources(), Cell(name)
    cell.update(add_one)
    with pickle.loads(pickle.dumps(cell)) as copy:
        assert copy.update(add_one) == 2
        copy.remove()
        assert (cell.update(add_one), Cell(name).get()) == (3, (0, 0))
    cell.close()
    cell.remove()
    assert file_of(name).exists() and resources() == before
    with pytest.raises(BlockError, match="closed"):
        cell.get()


@pytest.mark.slow
@pytest.mark.parametrize("procs", [2, 64])
def test_processes_and_threads_draw_each_id_once(name, procs):
    cell = Cell(name, procs=procs)
    cell.update(lambda number: number)  # the children inherit a handle that has kept a seat

    def draw():
        sys.setswitchinterval(1e-5)
        with ThreadPoolExecutor(2) as pool:
            return list(pool.map(lambda _: [cell.update(add_one) for _ in range(1000)], range(2)))

    ids = [each for threads in together([draw] * 6) for ids in threads for each in ids]
    assert sorted(ids) == list(range(1, 12_001))


def test_a_reader_never_sees_a_mixture(name):
    cell = Cell(name, bytes(4096))

    def write():
        while True:
            cell.update(lambda old: bytes([(old[0] + 1) % 256]) * 4096)

    with Child(write):
        version = 0
        while version < 3000:
            version, value = cell.get()
            assert value == bytes([version % 256]) * 4096


@pytest.mark.slow
@pytest.mark.parametrize("procs", [1, 4], ids=["no seat to spare", "spare seats"])
def test_a_busy_writer_of_a_large_value_does_not_starve_a_reader(name, procs):
    size = 2 << 20
    cell = Cell(name, b"", procs=procs, max_bytes=size)
    cell.compare_and_set(0, bytes([1]) * size)
    values = [bytes([each]) * size for each in range(3)]

    def write():
        for version in itertools.count(1):
            cell.compare_and_set(version, values[(version + 1) % 3])

    with Child(write):
        cell.wait(1)
        overtaken = []
        for _ in range(20):
            before = cell._store.version()
            version, value = cell.get()
            assert value == values[version % 3]
            overtaken.append(version - before)
    assert sorted(overtaken)[15] <= 12  # a few reads may lose the processor for any number of writes


@pytest.mark.parametrize("procs", [1, 4], ids=["no seat to spare", "spare seats"])
def test_a_frozen_readers_pin_costs_a_writer_one_wait_at_most(name, monkeypatch, procs):
    naps, value = [], bytes(10_000)
    cell = Cell(name, b"", procs=procs, max_bytes=len(value))
    monkeypatch.setattr(waiting, "_poll", lambda _: naps.append(cell.get()[0]) or 0.005)
    cell.compare_and_set(0, value)
    with Claim(open_named(name)) as others:
        stamp_of_version_1 = 2 * procs
        others.take([1]), others.take([SEAT_BYTES + (stamp_of_version_1 << 16)])
        assert all(cell.compare_and_set(version, value) for version in range(1, 9))
        assert state_of(name)["held_seats"] == ([0, 1] if procs == 1 else [1, 2])
    assert set(naps) == ({2} if procs == 1 else set())


def test_idle_handles_lock_nobody_out(name):
    cells = [Cell(name, procs=2, timeout=0) for _ in range(20)]
    assert [cell.update(add_one) for cell in cells] == list(range(1, 21))
    assert state_of(name)["held_seats"] == [0, 1]


def test_with_every_seat_held_a_write_says_so_and_a_read_works(name):
    cell = Cell(name, procs=1, timeout=0.01)
    with ExitStack() as stack:
        for seat in range(2):
            stack.enter_context(Claim(open_named(name))).take([seat])
        with pytest.raises(SeatError, match="stayed held"):
            cell.update(add_one)
        assert cell.get() == (0, 0)
    assert cell.update(add_one) == 1


def test_a_writer_frozen_in_its_function_delays_nobody(name):
    cell = Cell(name)

    def freeze_at_first(number):
        if number == 0:
            signal.raise_signal(signal.SIGSTOP)
        return number + 100

    with Child(lambda: cell.update(freeze_at_first)) as frozen:
        assert frozen.was_struck()
        assert cell.update(add_one) == 1
        assert frozen.result() == 101


def test_a_fork_made_by_c_code_takes_a_seat_of_its_own(name):
    def fork():
        cell = Cell(name)
        cell.update(add_one)
        if (pid := ctypes.PyDLL(None).fork()) == 0:
            cell.update(add_one)
            os._exit(len(state_of(name)["held_seats"]))
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])

    assert Child(fork).result() == 2


def test_the_last_version_is_refused_and_never_wraps(name):
    cell, block = Cell(name), open_named(name)
    cell.update(add_one)
    protocol, port = plan_of(block).protocol, Port(block.registers)
    version = protocol.last_version - 1 - protocol.last_version % 2  # odd, as the buffer that we have filled
    port.store(protocol.done, version * protocol.seats)
    port.store(protocol.buffers + protocol.buffer_words, version)
    with pytest.raises(IncompleteError, match="all of its 281,474,976,710,654 versions"):
        for _ in range(3):
            cell.update(add_one)
    assert cell.get() == (protocol.last_version, 1 + protocol.last_version - version)


@pytest.mark.slow
def test_wait_returns_once_the_version_differs(name, monkeypatch):
    monkeypatch.setattr(waiting, "_LONGEST_NAP", 600)
    cell, looks = Cell(name), []
    assert cell.wait(5, timeout=0) == (0, 0)
    with pytest.raises(TimeoutError, match="stayed at version 0"):
        cell.wait(0, timeout=0.01)
    look = cell._look
    monkeypatch.setattr(cell, "_look", lambda version: (looks.append(1), look(version))[1])
    with Child(lambda: (time.sleep(0.3), cell.update(add_one))):
        assert cell.wait(0) == (1, 1)
    assert len(looks) <= 4  # it slept, and did not poll


@pytest.mark.parametrize("in_a_loop", [False, True])
def test_a_wait_that_has_timed_out_keeps_nothing_after_close(name, monkeypatch, in_a_loop):
    monkeypatch.setattr(waiting, "_LONGEST_NAP", 600)
    before, held = set(os.listdir("/proc/self/task")), resources()
    with Cell(name) as cell, pytest.raises(TimeoutError):
        asyncio.run(cell.wait_async(0, timeout=0.01)) if in_a_loop else cell.wait(0, timeout=0.01)
    eventually(lambda: set(os.listdir("/proc/self/task")) <= before)
    gc.collect()  # the time-out's traceback
    assert resources() <= held


def test_closing_ends_a_wait(name):
    cell = Cell(name)
    threading.Timer(0.05, cell.close).start()
    with pytest.raises(BlockError, match="closed"):
        cell.wait(0)


def test_wait_async_leaves_the_loop_running(name):
    async def main():
        cell = Cell(name)
        waits = [asyncio.create_task(cell.wait_async(0)) for _ in range(50)]
        with pytest.raises(TimeoutError):
            await cell.wait_async(0, timeout=0.02)
        waits.pop().cancel()
        cell.update(add_one)
        return await asyncio.gather(*waits)

    assert asyncio.run(main()) == [(1, 1)] * 49


@pytest.mark.slow
def test_the_three_handles_import_nothing_heavy():
    source = "import sys; from shmcons import Cell, Lease, once; print(*sys.modules)"
    assert {"numpy", "rich", "asyncio"}.isdisjoint(python(source).split())


@pytest.mark.slow
def test_a_short_soak_repeats_no_id():
    script = [sys.executable, ROOT / "scripts/soak.py", "cell", "--count", "100000", "--procs", "6"]
    found = json.loads(subprocess.check_output(script))
    assert (found["held"], found["repeated"], found["grown"]) == (True, 0, 0)
    assert found["kills"] + found["stops"] + found["interrupts"] > 0


@pytest.mark.parametrize("kind", [Cell, Agreement])
@pytest.mark.parametrize("who", ["this process", "a copy", "a fork"])
def test_if_idle_leaves_what_a_live_process_has_open(name, kind, who):
    handle = kind(name)
    with ExitStack() as stack:
        if who == "a fork":
            stack.enter_context(Child(signal.pause))
        else:
            stack.enter_context(pickle.loads(pickle.dumps(handle)) if who == "a copy" else kind(name))
        handle.close()
        assert not remove(name, if_idle=True)
    assert remove(name, if_idle=True)


def test_opening_at_any_line_of_a_removal_never_gives_a_removed_cell(name):
    for line in itertools.count(1):
        Cell(name).close()
        removed = []
        with before_line(line, lambda removed=removed: removed.append(remove(name, if_idle=True))):
            cell = Cell(name)
        if not removed:
            break
        with cell:
            assert cell.update(add_one) == Cell(name).get()[1]
    assert line > 5


def test_an_update_that_forgets_to_return_writes_nothing(name):
    cell = Cell(name, {"hosts": []})
    with pytest.raises(TypeError, match="returned None"):
        cell.update(lambda table: table["hosts"].append("a"))
    assert cell.get() == (0, {"hosts": []})
    assert cell.update(lambda _: None) is None and cell.get() == (1, None)


def test_an_update_that_keeps_losing_times_out(name):
    cell = Cell(name, timeout=0.02)
    with pytest.raises(TimeoutError, match=r"kept writing .* for 0\.02 s"):
        cell.update(lambda _: -cell.update(add_one))
    version, value = cell.get()
    assert version == value > 1
