"""The scripts behind the docs' figures, at sizes that only show that they work."""

import json
import re
import shutil
import subprocess
import sys

import pytest
from support import ROOT


def script(name, *arguments):
    done = subprocess.run(
        [sys.executable, ROOT / "scripts" / name, *arguments], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.slow
def test_the_benchmark_times_a_solo_decision_against_the_bare_loop(tmp_path):
    screen = script("benchmark.py", "--only=solo", "--sizes=8", "--rounds=2", "--json", tmp_path / "out.json")
    (size,) = json.loads((tmp_path / "out.json").read_text())["solo"]
    assert f"n = 8: {size['steps']:,} accesses" in screen
    assert list(size["figures"]["against_bare"]) == ["p10", "median", "p90"]


def test_c11_is_timed_beside_tso(monkeypatch, capsys):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    from benchmarks import weak_memory

    weak_memory.render(results := weak_memory.measure(2, procs=2))
    assert all(each["c11"]["states"] > 10 for each in results.values())
    assert "FutexMutex" in capsys.readouterr().out


@pytest.mark.slow
def test_a_lock_is_checked_beside_spin(monkeypatch, capsys):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    from benchmarks import checker

    checker.render(results := checker.measure(2, {"TtasLock": 2}))
    assert results["TtasLock"]["ours"]["states"] > 10 and "TtasLock" in capsys.readouterr().out
    assert len(checker.ratios(results)) == bool(shutil.which("spin"))


@pytest.mark.slow
def test_the_evidence_script_redraws_every_table_and_picture(tmp_path):
    script("evidence.py", "--quick", "--out", tmp_path)
    published, redrawn = (
        re.split(r"(?<=-->\n\n)((?:\|.*\n)+)", (place / "evidence.md").read_text())
        for place in (ROOT / "docs", tmp_path)
    )
    assert published[::2] == redrawn[::2]
    assert all(old != new for old, new in zip(published[1::2], redrawn[1::2], strict=True))
    assert {each.name for each in (tmp_path / "img").iterdir()} == {
        each.name for each in (ROOT / "docs/img").iterdir()
    }


@pytest.mark.slow
def test_a_simulated_campaign_counts_its_runs():
    counts = json.loads(script("campaign.py", "simulated", "--runs=100"))
    decided = counts["decided_0"] + counts["decided_1"] + counts["decided_another value"]
    assert (counts["runs"], decided, counts["failures"]) == (100, 100, 0)
