"""The stored blocks of a cell, a lease and a once keep opening."""

import gzip
import os
from contextlib import closing
from pathlib import Path

import pytest
from handles.agreement_support import Child, file_of, fresh_name, private_folder
from handles.cell_support import holder, is_free, state_of, wait_until_asleep

from shmcons import BlockError, Cell, Lease, names, once, remove
from shmcons.blocks.named import open_named
from shmcons.handles.cell import plan

name, folder = pytest.fixture(fresh_name), pytest.fixture(private_folder, autouse=True)


def restore(kind, name, stored="cell_format_1", path=None):
    with open(os.open(path or file_of(name), os.O_CREAT | os.O_WRONLY, 0o600), "wb") as file:
        file.write(gzip.decompress((Path(__file__).with_name(stored) / f"{kind}.gz").read_bytes()))


def test_a_cell_keeps_its_value_and_its_dead_writers_draft(name, monkeypatch):
    monkeypatch.setattr(plan, "_CONSTANTS", {"rounds": 9, "priorities": 9, "narrowest": 9})
    restore("cell", name)
    cell = Cell(name)
    assert cell.get() == (4, {"four": "é"})
    assert not cell.compare_and_set(4, b"late")
    assert cell.update(bytes.upper) == b"A DEAD WRITER'S"
    regions = {region.name: region.shape for region in plan.plan_of(open_named(name)).layout.regions}
    seats = dict.fromkeys(["RACE", "PRIORITY", "DONE"], (6,))
    assert [*regions.items()] == [
        *{"WIDER": (1,), **seats, "SEEN": (6, 6), "BUFFER": (6, 2, 8), "WAKEUP": ()}.items()
    ]


def test_a_cell_keeps_its_default(name):
    restore("new-cell", name)
    assert Cell(name).get() == (0, ["default"])


def test_a_lease_keeps_its_token(name):
    restore("lease", name)
    with Lease(name).acquire(timeout=0) as term:
        assert term.token == (1 << 60) + 2


def test_a_once_keeps_its_result(name):
    restore("once", name)
    assert once(name, lambda: "again") == {"path": "/data"}


def test_a_lease_keeps_the_token_of_each_slot(name):
    restore("slots", name, "cell_format_2")
    with closing(Lease(name, slots=3)) as lease:
        assert [lease.acquire(timeout=0).token - (1 << 60) for _ in range(3)] == [2, 12, 22]


@pytest.mark.parametrize(("kind", "result"), [("short", {"path": "/data"}), ("long", "é" * 100)])
def test_a_once_keeps_a_result_in_its_record_or_apart(name, kind, result):
    restore(kind, name, "cell_format_2")
    assert once(name, lambda: "again") == result


def test_an_unfinished_once_of_the_first_format_takes_a_long_result(name):
    restore("once", name)
    header = open_named(name).header
    file_of(name).unlink()
    open_named(name, lambda: (header.settings, header.words))
    assert once(name, lambda: "x" * 4096) == "x" * 4096 == once(name, lambda: "again")


def test_a_lease_of_revision_1_stays_until_it_is_removed_and_is_shared_meanwhile(name):
    restore("lease", name)
    with holder(name) as child, Child(lambda: Lease(name).acquire().token) as waiter:
        wait_until_asleep(waiter)
        assert not is_free(name) and not remove(name, if_idle=True)
        child.kill()
        assert waiter.result() == (1 << 60) + 3
    assert len(names()) == 1 and remove(name, if_idle=True)
    assert Lease(name).acquire().token == (1 << 60) + 4


def test_a_lease_of_revision_2_keeps_its_tokens_although_its_holder_was_killed(name):
    restore("slots", name, "cell_format_3")
    assert (state_of(name)["holders"], state_of(name)["last_token"]) == ([], (1 << 60) + 11)
    with closing(Lease(name, slots=2)) as lease:  # which sweeps the stored block away
        assert [lease.acquire(timeout=0).token - (1 << 60) for _ in range(2)] == [12, 12]


@pytest.mark.parametrize(("kind", "result"), [("short", {"path": "/data"}), ("rerun", "é" * 100)])
def test_a_once_of_revision_2_keeps_its_result(name, kind, result):
    restore(kind, name, "cell_format_3")
    assert once(name, lambda: "again") == result


def test_a_folders_tokens_keep_their_high_water_mark_and_their_links(name, folder):
    restore("tokens", name, "cell_format_3", tokens := folder / f"shmcons.tokens.u{os.geteuid()}")
    os.symlink(str(1 << 61), f"{tokens}.{file_of('linked').name}")
    with Lease(name).acquire() as plain, Lease("linked").acquire() as linked:
        assert (plain.token, linked.token) == ((1 << 59) + 1, (1 << 61) + 1)


@pytest.mark.parametrize("change", [{"new": 1}, {"procs": 2}, {"constants": {"rounds": 128}}], ids=str)
def test_settings_that_this_release_cannot_run_are_refused(name, change):
    restore("new-cell", name)
    header = open_named(name).header
    file_of(name).unlink()
    open_named(name, lambda: ({**header.settings, **change}, header.words))
    with pytest.raises(BlockError, match="upgrade shmcons"):
        Cell(name)
