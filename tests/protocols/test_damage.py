"""Any word in a register gives a bit or a shmcons.Error: no crash, stray store or endless loop."""

import subprocess
import sys
from array import array
from random import Random

import pytest
from support import ROOT, copy_unbuilt

import shmcons
from shmcons.protocols.binary.registry import BUILT_IN, build
from shmcons.registers.port import Port

PROCS, MARGIN = 3, 64
VARIANTS = [(name, {}) for name in BUILT_IN] + [
    ("aumann-bender", {"budget": 0}),
    ("aumann-bender", {"folded_clock": 1}),
]
SMALL = {"coins": 2, "clock_cells": 4, "counting_cells": 8, "radix": 2, "rival_rounds": 2, "budget": 20_000}
ALL_ONES = 2**64 - 1


def damage(random, words, region):
    """Flip one bit, or fill some of the region or all of it with noise or with one word."""
    span = range(MARGIN + region.start, MARGIN + region.stop)
    kind = random.randrange(4)
    if kind == 0:
        words[random.choice(span)] ^= 1 << random.randrange(64)
        return
    word = random.choice([ALL_ONES, ALL_ONES - 1, 3, 7, 1 << 63, 1 << random.randrange(64)])
    share = random.choice([0.3, 1])
    for address in span:
        if random.random() < share:
            words[address] = random.getrandbits(random.choice([3, 16, 64])) if kind == 1 else word


def outcomes(protocol, sizes, trials):
    """What calls give after damage to each region: before any call, or after a call whose end is lost."""
    instance = build(protocol, PROCS, shmcons.Constants(**{**SMALL, **sizes}))
    seen = set()
    for index, region in enumerate(instance.regions):
        for trial in range(trials):
            random = Random(f"{region.name} {trial}")
            words = array("Q", bytes(8 * (instance.words + 2 * MARGIN)))
            port = Port(memoryview(words)[MARGIN:-MARGIN], trial)
            if trial % 2:
                instance.propose(port, 0, 0)
                for later in instance.regions[index + 1 :] if trial % 4 == 1 else ():
                    words[MARGIN + later.start : MARGIN + later.stop] = array("Q", bytes(8 * later.size))
            damage(random, words, region)
            for seat in range(PROCS):
                try:
                    seen.add(instance.propose(port, 1 - seat % 2, seat))
                except shmcons.Error as error:
                    seen.add(type(error))
            assert not any(words[:MARGIN]) and not any(words[-MARGIN:])
            assert port.steps <= (PROCS + 1) * (instance.max_steps + 8191 * 4 * PROCS)
    assert seen <= {0, 1, shmcons.BlockError, shmcons.IncompleteError}
    return seen


@pytest.mark.slow
@pytest.mark.parametrize(("protocol", "sizes"), VARIANTS, ids=str)
def test_damage_to_any_region_gives_a_bit_or_an_error(protocol, sizes):
    assert outcomes(protocol, sizes, 200) >= {0, 1, shmcons.BlockError}


@pytest.mark.slow
def test_so_it_does_when_interpreted_where_words_do_not_wrap(tmp_path):
    copy_unbuilt(tmp_path)
    source = f"""if True:
        import runpy, sys
        sys.path.append({str(ROOT / "tests")!r})
        tests = runpy.run_path({__file__!r})
        assert sys.modules["shmcons.registers.port"].ENGINE == "interpreted"
        for protocol, sizes in tests["VARIANTS"]:
            tests["outcomes"](protocol, sizes, 10)
    """
    subprocess.run([sys.executable, "-c", source], cwd=tmp_path, check=True)


@pytest.mark.parametrize("protocol", BUILT_IN)
@pytest.mark.parametrize("fill", [b"\xff", b"\xaa", b"\x01", b"text"])
def test_a_buffer_that_was_not_zeroed_is_named_as_the_cause(protocol, fill):
    size = shmcons.Consensus.nbytes(PROCS, protocol=protocol)
    consensus = shmcons.Consensus(PROCS, protocol=protocol, buffer=bytearray(fill * size)[:size])
    for call in consensus.peek, lambda: consensus.propose(1, seat=0):
        with pytest.raises(shmcons.BlockError, match="not zeroed"):
            call()


def test_a_leader_that_damage_put_far_ahead_costs_no_shared_coin():
    instance = build("aspnes-herlihy", 64, shmcons.Constants())
    port = Port(bytearray(8 * instance.words))
    port.store(instance.regions[-1].start + 5, 1 << 14)  # round 4096, with no preference
    assert instance.propose(port, 1, 0) in (0, 1)
    assert port.steps < 4096 * 3 * 64
