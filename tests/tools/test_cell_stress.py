import re
from collections import Counter
from unittest.mock import patch

import pytest
from agreement_support import file_of

from shmcons import Cell, Lease
from shmcons.blocks.block import Block
from shmcons.handles.lease.contender import Contender
from shmcons.live.crew import Crew
from shmcons.tools.stress.cell_stress import HANDLES, stress_cells, stress_handle
from shmcons.tools.stress.named_calls import launchers_name

CONTENDER = "shmcons.handles.lease.contender"


@pytest.fixture(scope="module")
def crew():
    with Crew() as crew:
        yield crew


def update_blindly(cell, function):
    version, value = cell.get()
    cell.compare_and_set(version, value := function(value))
    return value


def update_twice(cell, function, update=Cell.update):
    return update(cell, function) and update(cell, function)


def bid_from_nothing(contender, opening, seat, bid=Contender._bid):
    with patch(f"{CONTENDER}.wall_ns", lambda: 0):
        return bid(contender, opening._replace(last_token=0), seat)


class TermOfSlot0:
    slot = 0

    def __init__(self, term):
        self.term, self.token = term, term.token

    lost = property(lambda self: self.term.lost)

    def __enter__(self):
        pass

    def __exit__(self, *_):
        self.term.release()


def acquire_slot_0(lease, timeout, acquire=Lease.acquire):
    return TermOfSlot0(acquire(lease, timeout))


def keep_to_itself(call, value):
    call.result = value
    call.look = call.withdraw


def test_runs_are_clean_and_draw_every_fault(crew):
    runs = [stress_cells(crew, seed) for seed in range(12)]
    assert [run[:3] for run in runs if run.violation or run.hang] == []
    counts = sum((Counter(run.counts) for run in runs), Counter())
    assert set(counts) >= {
        "protocol_runs",
        "cell_runs",
        "lease_runs",
        "once_runs",
        "with_slots",
        "kills",
        "stops",
        "interrupts",
    }
    assert not file_of(crew.call(launchers_name)).exists()


@pytest.mark.parametrize(
    ("kind", "target", "mutant", "complaint"),
    [
        ("cell", "shmcons.Cell.update", update_blindly, "an update was lost"),
        ("cell", "shmcons.Cell.update", update_twice, "happened twice"),
        ("lease", f"{CONTENDER}.Contender._bid", bid_from_nothing, "one token"),
        ("lease", f"{CONTENDER}.is_held", lambda *_: False, "a live holder was deposed"),
        ("lease", "shmcons.Lease.acquire", acquire_slot_0, "token|later term"),
        ("lease", "shmcons.handles.lease.handle.remove_if_idle", Block.remove, "a live holder was deposed"),
        ("once", f"{CONTENDER}.is_held", lambda *_: False, "callers ran the function"),
        ("once", "shmcons.handles.once.OnceCall.publish", keep_to_itself, "results"),
    ],
    ids=[
        "blind",
        "doubled",
        "stale token",
        "impatient lease",
        "one slot for all",
        "rash removal",
        "impatient once",
        "unpublished",
    ],
)
def test_a_broken_handle_is_caught(crew, kind, target, mutant, complaint):
    class Broken(HANDLES[kind]):
        def process(self, port, seat):
            with patch(target, mutant):
                return super().process(port, seat)

    runs = (stress_handle(crew, seed, kind, Broken) for seed in range(500))
    failed = next(run for run in runs if run.violation)
    assert re.search(complaint, failed.violation) and failed.block
