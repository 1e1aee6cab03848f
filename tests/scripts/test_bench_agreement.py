import json
import runpy
import subprocess
import sys

import pytest
from support import ROOT


@pytest.mark.slow
def test_the_benchmark_reports_what_a_fault_does_to_each_contender(monkeypatch, capsys):
    script = ROOT / "scripts/benchmarks/agreement.py"
    arguments = ["--workers", "3", "--rounds", "3", "--patience", "1", "--json"]
    done = subprocess.run(
        [sys.executable, "-m", "benchmarks.agreement", *arguments],
        capture_output=True,
        text=True,
        cwd=ROOT / "scripts",
    )
    assert (done.returncode, done.stderr) == (0, "")
    result = json.loads(done.stdout)

    (timing,) = result["timings"]
    assert timing["contenders"]["symlink"]["wall_ratio"] == 1
    assert timing["contenders"]["shmcons slot, forced contest"]["contested"]["rounds"] == 3
    assert ("redis" in timing["contenders"]) != ("redis" in result["skipped"])
    outcomes = {
        (name, fault): row[fault]["outcome"]
        for name, row in result["faults"].items()
        for fault in ("killed", "stopped")
    }
    assert {key: outcome for key, outcome in outcomes.items() if outcome != "agreed"} == {
        ("multiprocessing.Lock", "killed"): "blocked",
        ("multiprocessing.Lock", "stopped"): "blocked",
        ("filelock", "stopped"): "blocked",
        ("sqlite", "stopped"): "blocked",
    }

    monkeypatch.syspath_prepend(ROOT / "scripts")
    runpy.run_path(str(script))["render"](result)
    screen = capsys.readouterr().out
    assert all(name in screen for name in timing["contenders"])
