"""Seeded damage to every region of every kind of block gives an answer or a shmcons.Error, nothing worse."""

import json
import mmap
import os
import random
import resource
from contextlib import suppress

import pytest
from handles.agreement_support import Child, close_shortcut, file_of, fresh_name, fresh_names

from shmcons import Agreement, Consensus, Error, Monitor, decide
from shmcons.blocks.named import open_named
from shmcons.cli.main import main
from shmcons.cli.survey_view import document
from shmcons.handles.agreement.plan import plan_of
from shmcons.handles.survey import describe
from shmcons.protocols.binary.registry import BUILT_IN

name = pytest.fixture(fresh_name)
names = pytest.fixture(fresh_names)

BITS = 0, 1, 2, 5, 13, 31, 32, 40, 62, 63


def damages(words, regions, seed):
    """Damage each (label, addresses) in turn, yield what was done, and put all the words back."""
    draw, sound = random.Random(seed), bytes(words)
    for label, addresses in regions:
        written = [address for address in addresses if words[address]]
        for bit in (*BITS, draw.randrange(64), "all"):
            for chosen in (draw.choices(written or addresses), addresses[: draw.randint(1, 8)], addresses):
                for address in chosen:
                    words[address] = 2**64 - 1 if bit == "all" else words[address] ^ 1 << bit
                yield f"{label}, bit {bit} of {len(chosen)} words from {chosen[0]}"
                words[:] = memoryview(sound).cast("Q")


def survives(cases, use):
    """Run `use` after each damage, in a child with little time and memory. Gives how often it was refused."""
    latest = mmap.mmap(-1, 200)

    def run():
        with open("/proc/self/statm") as statm:
            size = int(statm.read().split()[0]) * mmap.PAGESIZE
        for kind, limit in (resource.RLIMIT_AS, size + (256 << 20)), (resource.RLIMIT_CPU, 60):
            resource.setrlimit(kind, (limit, limit))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        refusals = 0
        for case in cases:
            latest[:] = case.encode().ljust(len(latest))
            try:
                use()
            except Error:
                refusals += 1
        return refusals

    with Child(run) as child:
        try:
            return child.result()
        except Exception as error:  # EOFError if it crashed, or ran out of time
            raise AssertionError(f"{error!r} after damage to {latest[:].decode().strip()}") from error


def spans(regions, origin=0):
    return [(region.name, range(origin + region.start, origin + region.stop)) for region in regions]


def look(block):
    with suppress(Error):
        json.dumps(document(describe(block)), allow_nan=False)


@pytest.mark.slow
@pytest.mark.parametrize("protocol", BUILT_IN)
@pytest.mark.parametrize("state", ["contested", "half made", "decided"])
def test_an_agreement(name, protocol, state):
    agreement = Agreement(name, procs=2, slots=3, max_bytes=100, protocol=protocol)
    block = open_named(name)
    plan, words = plan_of(block), block.registers.cast("Q")
    close_shortcut(name)
    if state != "contested":
        agreement.propose({"long": [1e299] * 10} if state == "decided" else "short", 1)
    if state == "half made":
        words[plan.reduction.decided + 1] = 0
    *outer, instances = plan.layout.regions
    origin = instances.start + plan.binary.words
    others = slice(instances.start, origin), slice(origin + plan.binary.words, None)

    def use():
        look(block)
        try:
            assert agreement.propose("next", 1) is not None
        finally:
            assert not any(any(bytes(words[part]).strip(b"\0")) for part in others), "a wild store"

    assert survives(damages(words, spans(outer) + spans(plan.binary.regions, origin), protocol), use) > 0


@pytest.mark.slow
@pytest.mark.parametrize("protocol", BUILT_IN)
@pytest.mark.parametrize("used", [False, True])
def test_a_consensus_in_a_buffer_that_is_not_zeroed(protocol, used):
    size, margin = Consensus.nbytes(3, protocol=protocol), 1 << 16
    memory = memoryview(mmap.mmap(-1, size + 2 * margin))
    words = memory[margin:-margin].cast("Q")
    consensus = Consensus(3, protocol=protocol, buffer=words)
    if used:
        consensus.propose(1, seat=2)

    def noise():
        for seed in range(20):
            memory[margin:-margin] = random.Random(seed).randbytes(size)
            yield f"every word, by seed {seed}"

    def use():
        try:
            assert consensus.propose(0, seat=0) in (0, 1) and consensus.peek() in (0, 1)
        finally:
            assert memory[:margin] == memory[-margin:] == bytes(margin), "a wild store"

    survives(damages(words, spans([*consensus._instance.regions, consensus._decided.region]), protocol), use)
    survives(noise(), use)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"lazy": True}, {"gamma": 600}], ids=str)
@pytest.mark.parametrize("joins", ["before the damage", "after it"])
def test_a_monitor(name, options, joins):
    def join():
        return Monitor(name, 2, delta=600, thread=False, predicates={"up": bool}, **options)

    def exercise(member):
        member.step(), member.broadcast(b"news"), member.step()
        assert all(len(message) <= 8 * plan.log_words for _, message in member.receive())
        assert member.leader() in (0, 1, None) and member.live() <= {0, 1}
        member.overlay("ring"), member.extract([[("up", 0)], [("up", 1)]])

    def use():
        look(block)
        damaged = bytes(words)
        if joins == "before the damage":
            block.registers[:] = sound
        with join() as member:
            if joins == "before the damage":
                block.registers[:] = damaged
            exercise(member)

    with join() as first, join() as second:
        for member in (first, second) * 3:
            member.step(), member.broadcast(b"an unread message")
    block, plan = open_named(name), first._plan
    words, sound = block.registers.cast("Q"), bytes(block.registers)
    regions = spans([plan.scores, plan.clocks, plan.pings, plan.ends, plan.cursors])
    regions += [
        ("log", range(start, start + 16)) for start in (plan.logs.start, plan.logs.stop - plan.log_words)
    ]
    for link in plan.link(0, 1), plan.link(1, 0):
        regions += [(f"link word {at}", range(link.start + at, link.start + at + 1)) for at in range(3)]
        regions.append(("slots", range(link.start + 3, link.start + link.words)))
    assert survives(damages(words, regions, joins), use) > 0


def test_ls_lists_the_rest_and_rm_removes_the_damaged(names, capsys):
    for suffix in "good", "bad":
        decide(names(suffix), "a secret", procs=2)
    block = open_named(names("bad"))
    block.registers.cast("Q")[plan_of(block).reduction.decided] |= 1 << 63
    assert main(["ls"]) == 0
    out, err = capsys.readouterr()
    assert names("good") in out and "a secret" not in out
    assert f"{block.path}: the block is damaged" in err
    assert main(["rm", names("bad")]) == 0 and not os.path.exists(file_of(names("bad")))
