"""What goes into a page, and the ways to ask for one."""

import pickle
import random
import runpy
from collections import Counter

import pytest
from render.browsing import unpacked
from support import ROOT, command, refusal

import shmcons
from shmcons import examples
from shmcons.catalogue import binary_words


def phrases(steps, seat):
    return [
        steps["actions"][at][1] for who, at in zip(steps["seats"], steps["order"], strict=True) if who == seat
    ]


@pytest.mark.parametrize(
    "make",
    [
        lambda: shmcons.simulate(protocol="conciliator", procs=40, seed=2, restart=3, memory="tso"),
        lambda: shmcons.simulate(protocol=examples.Bakery, procs=9, seed=2, schedule="lockstep"),
        lambda: shmcons.run(protocol="gossip", procs=12, kill=2, yield_every=2),
    ],
    ids=["faults", "waits", "real"],
)
def test_the_heat_map_agrees_with_the_report(make):
    report = make()
    heat = report._page().heat
    frames = len(heat["times"])
    counts, pending = unpacked(heat["counts"], "<u4", frames), unpacked(heat["pending"], "<i4", frames)
    assert (counts.sum(), counts.sum(axis=0).max()) == (report.work, report.hotness)
    longest = [max(Counter(row[row >= 0].tolist()).values(), default=0) for row in pending]
    assert max(longest) == longest[heat["worst"]["frame"]] == report.hot_spot


def test_a_replay_has_the_page_of_its_simulation(tmp_path):
    report = shmcons.simulate(
        protocol="gossip", procs=4, seed=1, restart=1, memory="tso", save=tmp_path / "run"
    )
    ours, theirs = report._page(), shmcons.replay(tmp_path / "run")._page()
    assert ours.steps == {**theirs.steps, "note": ""}
    assert all(ours.heat[key] == theirs.heat[key] for key in ("counts", "times", "worst", "marks"))


class Scattered(shmcons.Algorithm):
    def __init__(self, procs, layout):
        self.size = layout.add("GRID", 700, 700).size + layout.add("LINE", 100_003).size

    def process(self, port, seat):
        for _ in range(2000):
            port.load_any(0, self.size)


@pytest.mark.slow
def test_a_large_block_shares_cells_and_loses_no_access():
    report = shmcons.simulate(protocol=Scattered, procs=64, seed=1, schedule="solo")
    heat = report._page().heat
    assert unpacked(heat["counts"], "<u4", 1).sum() == report.work
    assert heat["regions"][0]["wide"] > 1 and len(report.to_html()) < 5_000_000


class Counting(shmcons.Algorithm):
    atomics = True

    def __init__(self, procs, layout):
        self.own = layout.add("OWN", procs)

    def process(self, port, seat):
        port.store(self.own[seat], 2**64 - 1)
        port.load(self.own[seat])
        port.fetch_add(self.own[seat], 1)
        port.swap(self.own[seat], 2**63)
        with port.critical():
            return "done"


def test_a_small_real_run_keeps_its_words():
    assert phrases(shmcons.run(protocol=Counting, procs=1)._page().steps, 0) == [
        "starts",
        f"stores OWN[0] = {2**64 - 1}",
        f"loads OWN[0]: {2**64 - 1}",
        f"fetch_add on OWN[0]: {2**64 - 1} -> 0",
        f"swap on OWN[0]: 0 -> {2**63}",
        "enters the critical section",
        "leaves the critical section",
        "returns 'done'",
    ]


def test_a_real_run_shows_its_faults():
    report = shmcons.run(protocol="lean", procs=5, kill=1, stop=1, restart=1, seed=3)
    steps = report._page().steps
    for attempt in report.attempts:
        told = phrases(steps, attempt["seat"])
        expected = {"stop": "is stopped", None: f"decides {report.value}"}.get(attempt["fault"], "is killed")
        assert told[0].startswith("starts") and expected in told


def test_a_simulation_that_does_not_repeat_shows_its_own_steps_without_words():
    class Fickle(shmcons.Scheduler):
        dice = random.Random(1)

        def pick(self):
            return self.dice.choice(self.view.runnable)

    report = shmcons.simulate(protocol=examples.Bakery, procs=4, schedule=Fickle)
    steps = report._page().steps
    accesses = [each for each in phrases(steps, 0) if each.startswith(("loads", "stores"))]
    assert len(accesses) == report.attempts[0]["steps"] and all(each.endswith("?") for each in accesses)
    assert "did not repeat" in steps["note"]


def test_a_report_without_a_trace_has_no_page(tmp_path):
    traced = shmcons.simulate(protocol=examples.Peterson)
    (tmp_path / "page").write_text("earlier")
    for report in (
        pickle.loads(pickle.dumps(traced)),
        shmcons.simulate(protocol=examples.Peterson, trace=False),
    ):
        assert report._repr_html_() is None
        with pytest.raises(ValueError, match="trace=True"):
            report.to_html(tmp_path / "page")
    assert (tmp_path / "page").read_text() == "earlier"


def test_a_check_that_holds_displays_its_verdict():
    shown = shmcons.check(examples.Peterson)._repr_html_()
    assert "Holds for 2" in shown and "iframe" not in shown


@pytest.mark.parametrize(
    ("arguments", "title"),
    [
        ("run --protocol lean --inputs 11", "Agreed on 1"),
        ("check --protocol shmcons.examples:Peterson", "Holds for 2"),
        ("attack --protocol lean --inputs 0000 --runs 3", "Agreed on 0"),
        ("replay tests/sim/format_2_lasso.replay", "DekkerWithoutTurns"),
    ],
)
@pytest.mark.slow
@pytest.mark.slow
def test_each_command_writes_its_page(tmp_path, arguments, title):
    done = command(*arguments.split(), "--html", tmp_path / "page.html", cwd=ROOT)
    assert done.returncode == 0, done.stderr
    assert f"<h1>{title}" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("simulate --html page.html --no-trace", "leave out --no-trace"),
        ("run --html nowhere/page.html", "no directory"),
        ("check --html .", "is a directory"),
        ("replay saved --html page.html --seat 0", "whole run"),
        ("replay saved --html ./saved", "overwrite"),
    ],
)
@pytest.mark.slow
def test_a_page_that_cannot_be_written_is_refused_at_once(tmp_path, arguments, cause):
    (tmp_path / "saved").write_text((ROOT / "tests/sim/format_1.replay").read_text())
    assert cause in refusal(*arguments.split(), cwd=tmp_path)


@pytest.mark.parametrize(
    ("region", "word", "meaning"),
    [
        ("W.in", 137438949376, "-1 by seat 0"),
        ("W.out", 137438953472 + 5 * 4096 + 63, "+5 by seat 63"),
        ("W.out", 1, "erased"),
        ("W.mid", 2**25 - 3, "sum -3"),
        ("C", 0, "empty"),
        ("V", 2, "bit 1"),
        ("ROUND", 12, "round 3, no preference"),
        ("VOTE", 2 << 50 | 7 << 25 | 4, "round 2, 4 of 7 flips are 1"),
        ("RUMOUR", 19, "bit 1, priority 9"),
        ("COPY.1", 3, "commit 0"),
        ("clock.coins", 1, None),
    ],
)
def test_words_are_decoded(region, word, meaning):
    assert binary_words.describe_word(region, word) == meaning


def test_the_decoders_have_the_protocols_constants():
    source = {}
    for module in "coin.py", "aumann_bender/write_once.py":
        source |= runpy.run_path(ROOT / "shmcons/protocols/binary" / module)
    assert all(getattr(binary_words, name) == source[name] for name in ("ERASED", "SEAT_BITS", "COUNT_BITS"))
