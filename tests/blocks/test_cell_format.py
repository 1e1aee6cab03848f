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


def restore(kind, name):
    with open(os.open(file_of(name), os.O_CREAT | os.O_WRONLY, 0o600), "wb") as file:
        file.write(gzip.decompress((Path(__file__).with_name("cell_format_1") / f"{kind}.gz").read_bytes()))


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


@pytest.mark.parametrize("change", [{"new": 1}, {"procs": 2}, {"constants": {"rounds": 128}}], ids=str)
def test_settings_that_this_release_cannot_run_are_refused(name, change):
    restore("new-cell", name)
    header = open_named(name).header
    file_of(name).unlink()
    open_named(name, lambda: ({**header.settings, **change}, header.words))
    with pytest.raises(BlockError, match="upgrade shmcons"):
        Cell(name)
