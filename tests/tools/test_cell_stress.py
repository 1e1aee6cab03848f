import re
from collections import Counter
from unittest.mock import patch

import pytest
from handles.agreement_support import file_of

from shmcons import Cell, Lease
from shmcons.handles.lease.bid import bid
from shmcons.live.launcher_client import LauncherClient
from shmcons.tools.stress.handles.cell import CellCalls
from shmcons.tools.stress.handles.lease import LeaseCalls, OnceCalls
from shmcons.tools.stress.handles.run import launchers_name, stress_cells, stress_handle

pytestmark = pytest.mark.slow

LEASE = "shmcons.handles.lease"
HANDLES = {each.kind: each for each in (CellCalls, LeaseCalls, OnceCalls)}


@pytest.fixture(scope="module")
def launcher():
    with LauncherClient() as launcher:
        yield launcher


def update_blindly(cell, function):
    version, value = cell.get()
    cell.compare_and_set(version, value := function(value))
    return value


def update_twice(cell, function, update=Cell.update):
    return update(cell, function) and update(cell, function)


def bid_from_nothing(state, opening, spec):
    with patch(f"{LEASE}.bid.wall_ns", lambda: 0):
        return bid(state, opening._replace(last_holder=None), spec)


class TermOfSlot0:
    slot = 0

    def __init__(self, term):
        self.term, self.token = term, term.token

    lost = property(lambda self: self.term.lost)

    def release(self):
        self.term.release()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.term.release()


def acquire_slot_0(lease, acquire=Lease.acquire):
    return TermOfSlot0(acquire(lease))


def keep_to_itself(call, value):
    call.result = value
    call.look = call.withdraw


def test_runs_are_clean_and_draw_every_fault(launcher):
    runs = [stress_cells(launcher, seed) for seed in range(12)]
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
        "reentries",
        "nested_holds",
        "renewed_blocks",
    }
    assert not file_of(launcher.call(launchers_name)).exists()


@pytest.mark.parametrize(
    ("kind", "target", "mutant", "complaint"),
    [
        ("cell", "shmcons.Cell.update", update_blindly, "an update was lost"),
        ("cell", "shmcons.Cell.update", update_twice, "happened twice"),
        ("lease", f"{LEASE}.contender.bid", bid_from_nothing, "token"),
        ("lease", f"{LEASE}.openings.is_alive", lambda *_, **__: False, "a live holder was deposed"),
        ("lease", "shmcons.Lease.acquire", acquire_slot_0, "token|later term"),
        (
            "lease",
            f"{LEASE}.handle.remove_lease",
            lambda block, *_: block.remove(),
            "a live holder was deposed",
        ),
        ("lease", f"{LEASE}.contender.term_to_reenter", lambda *_: None, "enter its term again"),
        ("once", f"{LEASE}.openings.is_alive", lambda *_, **__: False, "callers ran the function"),
        ("once", "shmcons.handles.once.call.OnceCall.publish", keep_to_itself, "results"),
    ],
    ids=[
        "blind",
        "doubled",
        "stale token",
        "impatient lease",
        "one slot for all",
        "rash removal",
        "no re-entry",
        "impatient once",
        "unpublished",
    ],
)
def test_a_broken_handle_is_caught(launcher, kind, target, mutant, complaint):
    class Broken(HANDLES[kind]):
        def process(self, port, seat):
            with patch(target, mutant):
                return super().process(port, seat)

    runs = (stress_handle(launcher, seed, Broken) for seed in range(500))
    failed = next(run for run in runs if run.violation or run.hang)
    assert re.search(complaint, failed.violation or failed.hang) and failed.block
