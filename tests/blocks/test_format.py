"""Blocks stored by format version 1 must open whole, for as long as any release may have left one."""

import gzip
import json
import struct
import zlib
from pathlib import Path

import pytest
from handles.agreement_support import file_of, fresh_name
from support import ROOT

from shmcons import Agreement, decide
from shmcons.blocks.named import open_named, path_of
from shmcons.handles.agreement.plan import new_plan, plan_of
from shmcons.protocols.binary.registry import BUILT_IN

name = pytest.fixture(fresh_name)

STORE = Path(__file__).with_name("format_1")
PROTOCOLS = ["aumann-bender", "aspnes-herlihy", "conciliator", "lean", "gossip"]
DECIDED = [b"\0\xff", "grün", -8080, {"a": [1.5, None, True]}, "long " * 18]
HALF_WAY = ["newcomer", "seat 2", "seat 1", "seat 3"]
"""What a newcomer must get from each slot whose callers died; make_format_1.py says where they died."""


def restore(protocol, name, store=STORE):
    file_of(name).touch(0o600)
    file_of(name).write_bytes(gzip.decompress((store / f"{protocol}.gz").read_bytes()))


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_stored_block_keeps_its_decisions_and_finishes_those_half_made(name, protocol):
    restore(protocol, name)
    with Agreement(name, procs=4, protocol=protocol, create=False) as agreement:
        assert [agreement.peek(slot) for slot in range(9)] == [(value, False) for value in DECIDED] + [
            None
        ] * 4
        decisions = [agreement.propose("newcomer", slot) for slot in range(9)]
    assert decisions == [(value, value == "newcomer") for value in DECIDED + HALF_WAY]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_stored_block_keeps_its_file_name_and_its_regions(name, protocol):
    restore(protocol, name)
    block = open_named(name)
    plan = plan_of(block)
    assert json.loads((STORE / f"{protocol}.json").read_text()) == {
        "name": block.header.name,
        "path": path_of(block.header.name),
        "regions": [f"{region.name} {list(region.shape)}" for region in plan.layout.regions],
        "instance": [f"{region.name} {list(region.shape)}" for region in plan.binary.regions],
    }


@pytest.mark.parametrize(("protocol", "instances"), [("gossip", 1), ("aumann-bender", 3)])
def test_a_stored_contest_that_lacks_only_its_last_store_is_found_decided(name, protocol, instances):
    restore(protocol, name, STORE.with_name("one_instance"))
    assert plan_of(open_named(name)).reduction.digits == instances
    with Agreement(name, create=False) as agreement:
        assert agreement.peek() is None
        assert agreement.propose("newcomer") == ("seat 7", False)


def test_a_decision_can_be_read_from_the_specification_alone(name):
    decide(name, "grün", procs=3)
    data = file_of(name).read_bytes()
    magic, version, crc, _, words, name_bytes, settings_bytes = struct.unpack_from("<8sII16sQII", data)
    end = 48 + name_bytes + settings_bytes
    assert (magic, version, crc) == (b"shmcons\0", 1, zlib.crc32(data[16:end]))
    assert data[48 : 48 + name_bytes].decode() == name
    procs = json.loads(data[48 + name_bytes : end])["procs"]
    registers = data[(end + 63) // 64 * 64 :]
    word = struct.unpack(f"<{words}Q", registers)
    seat = word[4] - 1
    value = 8 * (5 + procs + 8 * seat)
    assert registers[value : value + word[5 + seat] - 1] == "sgrün".encode()


@pytest.mark.parametrize("protocol", BUILT_IN)
def test_the_specification_lists_an_instances_regions_in_order(protocol):
    names = ", ".join(f"`{region.name}`" for region in new_plan({"protocol": protocol}).binary.regions)
    assert f"| `{protocol}` | {names} |" in (ROOT / "docs/formats.md").read_text()
