"""The stored blocks of a cell, a lease and a once keep opening."""

import gzip
import os
from pathlib import Path

import pytest
from agreement_support import file_of, fresh_name

from shmcons import BlockError, Cell, Lease, once
from shmcons.blocks.named import open_named
from shmcons.handles.cell import plan

name = pytest.fixture(fresh_name)


def restore(kind, name, folder="cell_format_1"):
    with open(os.open(file_of(name), os.O_CREAT | os.O_WRONLY, 0o600), "wb") as file:
        file.write(gzip.decompress((Path(__file__).with_name(folder) / f"{kind}.gz").read_bytes()))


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
        *{"WIDER": (1,), **seats, "SEEN": (6, 6), "BUFFER": (6, 2, 8), "BELL": ()}.items()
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
    with Lease(name, slots=3) as lease:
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


def test_a_new_lease_of_one_slot_is_one_that_earlier_releases_can_open(name):
    restore("lease", name)
    stored = open_named(name).header
    file_of(name).unlink()
    Lease(name)
    assert (open_named(name).header.settings, open_named(name).header.words) == (
        stored.settings,
        stored.words,
    )


@pytest.mark.parametrize("change", [{"new": 1}, {"procs": 2}, {"constants": {"rounds": 128}}], ids=str)
def test_settings_that_this_release_cannot_run_are_refused(name, change):
    restore("new-cell", name)
    header = open_named(name).header
    file_of(name).unlink()
    open_named(name, lambda: ({**header.settings, **change}, header.words))
    with pytest.raises(BlockError, match="upgrade shmcons"):
        Cell(name)
