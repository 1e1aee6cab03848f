"""Each example has its textbook verdict, which the manual's table gives, in every tool."""

import re
from typing import NamedTuple

import pytest
from support import ROOT

import shmcons
from shmcons import examples
from shmcons.algorithms.reading import has_a_critical_section


class Row(NamedTuple):
    procs: int
    progress: str
    broken: dict[str, str | None]


def read_table():
    rows = re.findall(r"^\| `([A-Z]\w+)` \|(.*)\|$", (ROOT / "docs/own-protocol.md").read_text(), re.M)
    for name, cells in rows:
        if name in examples.__all__:
            about, progress, *verdicts = map(str.strip, cells.split("|"))
            broken = [None if verdict == "holds" else verdict for verdict in verdicts]
            yield (
                name,
                Row(3 if "3 processes" in about else 2, progress, dict(zip(MEMORIES, broken, strict=True))),
            )


MEMORIES = "sc", "tso", "c11"
TABLE = dict(read_table())
BROKEN = {name: row for name, row in TABLE.items() if not row.progress}
BROKEN_ON_X86 = [name for name, row in BROKEN.items() if row.broken["tso"]]
SOUND = [getattr(examples, name) for name in examples.__all__ if name not in BROKEN]
# For each progress property: the weakest ones that it does not imply.
BEYOND = {
    "wait-free": [],
    "lock-free": ["starvation-free"],
    "starvation-free": ["obstruction-free"],
    "none": ["obstruction-free", "deadlock-free"],
    "unknown": ["obstruction-free"],
    "deadlock-free": ["obstruction-free", "starvation-free"],
}


def most(example, limit):
    return min(limit, getattr(example, "most_procs", limit))


def test_every_example_has_a_twin():
    assert {getattr(examples, name).__base__ for name in BROKEN} == set(SOUND)


@pytest.mark.parametrize("name", examples.__all__)
@pytest.mark.slow
def test_the_manuals_table_has_each_verdict(name):
    example, row = getattr(examples, name), TABLE[name]
    require = "deadlock-free" if has_a_critical_section(example(row.procs, shmcons.Layout())) else None
    for memory, broken in row.broken.items():
        found = shmcons.check(example, row.procs, memory=memory, require=require)
        assert (found.broken or found.verdict).removesuffix("-free") == (broken or "holds"), memory


@pytest.mark.parametrize("example", SOUND)
@pytest.mark.slow
def test_the_manuals_table_has_the_strongest_progress(example):
    procs, progress, _ = TABLE[example.__name__]
    if progress == "unknown":
        assert "cut off at a bound" in shmcons.check(example, memory="sc", require="starvation-free").reason
    elif progress != "none":
        assert shmcons.check(example, procs, memory="sc", require=progress)
    for stronger in BEYOND[progress]:
        assert (
            shmcons.check(example, procs, memory="sc", require=stronger, max_states=30_000).broken == stronger
        )


@pytest.mark.parametrize("memory", ["sc", "tso"])
@pytest.mark.parametrize("example", SOUND)
@pytest.mark.slow
def test_an_example_holds_for_three(example, memory):
    found = shmcons.check(example, procs=most(example, 3), memory=memory)
    assert (found.verdict, found.broken, found.counterexample, found.cut_off) == ("holds", None, None, 0)


@pytest.mark.parametrize("name", BROKEN_ON_X86)
def test_a_twin_has_a_counterexample_with_registers_and_lines(name):
    found = shmcons.check(getattr(examples, name), BROKEN[name].procs)
    for step in found.counterexample:
        if step["kind"] in ("load", "store", "buffer"):
            assert step["register"].isupper()
            assert ("port.load(" if step["kind"] == "load" else "port.store(") in step["source"]


@pytest.mark.parametrize("memory", ["sc", "tso"])
def test_only_the_fast_lock_starves(memory):
    locks = examples.Peterson, examples.Dekker, examples.Bakery, examples.FastLock
    found = [shmcons.check(lock, memory=memory, forever=True) for lock in locks]
    assert [each.broken for each in found] == [None, None, None, "starvation"]
    assert [each.cut_off > 0 for each in found] == [False, False, True, False]  # tickets grow for ever


@pytest.mark.parametrize("example", [each for each in SOUND if each is not examples.CasConsensus])
@pytest.mark.slow
def test_an_example_survives_a_kill_exactly_if_it_says_so(example):
    found = shmcons.check(example, kills=1, restarts=int("restart" in example.survives))
    assert found.broken == (None if "kill" in example.survives else "deadlock")


@pytest.mark.parametrize("example", SOUND)
def test_an_example_holds_in_the_simulator(example):
    for seed, schedule in enumerate(["random", "lockstep", "solo", "pct", "timesliced", "hold"] * 3):
        memory = ("sc", "tso")[seed // 6 % 2]
        report = shmcons.simulate(
            protocol=example, procs=most(example, 5), schedule=schedule, seed=seed, memory=memory
        )
        assert (report.violation, report.incomplete) == (None, None)


@pytest.mark.parametrize("example", SOUND)
@pytest.mark.slow
def test_an_example_holds_under_stress_and_meets_only_the_faults_that_it_claims(example):
    found = shmcons.stress(protocol=example, procs=most(example, 4), runs=12, seed=1)
    assert (found.runs, found.failure) == (12, None)
    assert (found.faulted_runs > 0) == bool(getattr(example, "survives", True))


@pytest.mark.parametrize("name", BROKEN_ON_X86)
@pytest.mark.slow
def test_the_simulator_catches_a_twin_too(name):
    procs, broken = BROKEN[name].procs, BROKEN[name].broken["tso"]
    twin = type(name, (getattr(examples, name),), {"max_steps": 2_000})
    with pytest.raises(shmcons.Error) as caught:
        for seed in range(5000):
            schedule = ("random", "pct")[seed % 2]
            shmcons.simulate(
                protocol=twin,
                procs=procs,
                memory="tso",
                seed=seed,
                schedule=schedule,
                trace=False,
            )
    if name == "McsLockWithoutWaiting":  # only the checker can tell that a plain loop never ends
        assert "so it hangs" in caught.value.report.incomplete
    else:
        assert caught.value.report.broken == broken


@pytest.mark.slow
def test_64_real_processes_get_distinct_names_and_a_heat_map(tmp_path):
    report = shmcons.run(protocol=examples.MoirAnderson, procs=64, yield_every=2)
    assert len(set(report.results)) == 64 and max(report.results) < 64 * 65 // 2
    assert report.accesses["LAST"][0, 0] >= 64 and report.memory["DOOR"][0, 0] == 1
    report.plot(tmp_path / "heat.svg")
    assert "MoirAnderson held" in (tmp_path / "heat.svg").read_text()
