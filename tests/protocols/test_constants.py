import gzip
import subprocess
import sys
import zlib
from contextlib import suppress
from dataclasses import fields
from random import Random

import pytest
from handles.agreement_support import file_of, fresh_name
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT

import shmcons
from shmcons.blocks.named import open_named
from shmcons.handles.agreement.plan import plan_of
from shmcons.protocols.binary.constants import NAMES, Constants
from shmcons.protocols.binary.registry import BUILT_IN, build, rebuild
from shmcons.registers.port import Port

block_name = pytest.fixture(fresh_name)


def restore(protocol, name):
    stored = ROOT / f"tests/blocks/format_1/{protocol}.gz"
    file_of(name).touch(0o600)
    file_of(name).write_bytes(gzip.decompress(stored.read_bytes()))


@given(st.integers(1, 4096))
@pytest.mark.slow
def test_resolved_constants_resolve_to_themselves(procs):
    resolved = Constants().resolve(procs)
    assert Constants(**resolved).resolve(procs) == resolved


@pytest.mark.parametrize("name", NAMES)
def test_any_one_constant_at_its_least_is_still_safe(name):
    for least in 0, 1, 2:
        try:
            constants = Constants(**{name: least})
        except ValueError:
            continue
        protocol = next(each for each in BUILT_IN if name in BUILT_IN[each].tuning.constants)
        report = shmcons.simulate([0, 1, 1], protocol=protocol, seed=least, constants=constants, trace=False)
        assert report.constants[name] == least
        assert report.decisions in ([0] * 3, [1] * 3)
        return
    pytest.fail("no small value was accepted")


@pytest.mark.parametrize(
    ("overrides", "error", "cause"),
    [
        ({"coins": 0}, ValueError, "coins"),
        ({"budget": -1}, ValueError, "budget"),
        ({"coins": 1.5}, TypeError, "coins"),
        ({"coin": 3}, TypeError, "coin"),
        ({"clock_zeros": 99}, ValueError, "below clock_sample"),
        ({"coins": 1 << 24}, ValueError, "the limit is 16,777,216"),
    ],
)
def test_a_bad_constant_is_refused_by_name(overrides, error, cause):
    with pytest.raises(error, match=cause):
        shmcons.simulate(constants=Constants(**overrides))


@pytest.mark.parametrize("protocol", BUILT_IN)
def test_constants_at_their_greatest_are_laid_out_or_refused_at_once(protocol):
    declared, random = BUILT_IN[protocol].tuning.constants, Random(protocol)
    for _ in range(300):
        given = {name: each.most for name, each in declared.items() if random.random() < 0.3}
        with suppress(ValueError):
            assert build(protocol, random.choice([1, 4096]), Constants(**given)).words <= 1 << 24


def test_every_declared_constant_is_a_keyword():
    declared = {name for each in BUILT_IN.values() for name in each.tuning.constants}
    assert {field.name for field in fields(Constants)} == declared == set(NAMES)


@pytest.mark.slow
@pytest.mark.parametrize("protocol", ["aumann-bender", "aspnes-herlihy", "conciliator", "lean", "gossip"])
def test_stored_blocks_open_after_every_protocol_gains_a_constant(protocol, block_name):
    restore(protocol, block_name)
    source = """if True:
        import sys, shmcons
        from shmcons.protocols.binary import registry
        from shmcons.protocols.binary.tuning import Constant, Tuning

        def extended(lay_out, tuning):
            def lay_out_with_it(procs, layout, constants):
                layout.add("PADDING", constants["padding"])
                return lay_out(procs, layout, constants)

            def complete(procs, given):
                return {"padding": 5, **given, **tuning.resolve(procs, given)}

            constants = {**tuning.constants, "padding": Constant(0, unrecorded=0)}
            return registry.BuiltIn(lay_out_with_it, Tuning(constants, complete))

        registry.BUILT_IN.update({name: extended(*each) for name, each in registry.BUILT_IN.items()})
        assert registry.build("lean", 2, shmcons.Constants()).regions[0].size == 5
        agreement = shmcons.Agreement(sys.argv[1], create=False)
        assert [agreement.propose("newcomer", slot).value for slot in (1, 8)] == ["gr\\xfcn", "seat 3"]
    """
    subprocess.run([sys.executable, "-c", source, block_name], check=True)


def test_a_report_lists_only_the_constants_of_the_protocol_that_ran():
    assert shmcons.simulate(protocol="lean", constants=Constants(coins=3)).constants == {"rival_rounds": 32}
    assert shmcons.simulate(protocol="aspnes-herlihy").constants == {}


def test_a_default_does_not_depend_on_how_many_other_constants_are_given():
    given = build("gossip", 8, Constants()).constants.copy()
    del given["gossip_interleaved"]
    assert build("gossip", 8, Constants(**given)).constants["gossip_interleaved"] == 1


def test_a_block_records_and_is_judged_by_its_own_protocols_constants_alone():
    assert build("lean", 4, Constants(coins=3)).constants == {"rival_rounds": 32}
    assert rebuild("lean", 4, {"rival_rounds": 3, "coins": -1}).constants == {"rival_rounds": 3}


@pytest.mark.parametrize("recorded", [{}, {"rival_rounds": -1}, {"rival_rounds": 3, "newer": 1}, [], None])
def test_a_missing_impossible_or_unknown_constant_is_refused(recorded):
    with pytest.raises((TypeError, ValueError)):
        rebuild("lean", 4, recorded)


@pytest.mark.parametrize(
    ("protocol", "steps", "checksum"),
    [
        ("aumann-bender", [26477, 7], 3901586200),
        ("aspnes-herlihy", [11, 11], 2775231174),
        ("conciliator", [4, 13], 194467020),
        ("lean", [7, 7], 1535744059),
        ("gossip", [451, 24], 2513829822),
    ],
)
def test_a_stored_blocks_constants_run_exactly_as_in_the_release_that_made_it(
    protocol, steps, checksum, block_name
):
    """The figures are those of that release, whose processes may share the block."""
    restore(protocol, block_name)
    instance = plan_of(open_named(block_name)).binary
    memory = bytearray(8 * instance.words)
    ports = [Port(memory, seat) for seat in range(2)]
    assert [instance.propose(port, 1 - seat, seat) for seat, port in enumerate(ports)] == [1, 1]
    assert ([port.steps for port in ports], zlib.crc32(memory)) == (steps, checksum)
