import json
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
from support import COMMAND, ROOT, command, command_json, eventually, needs_linux

import shmcons
from shmcons.protocols.binary.registry import BUILT_IN


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"))


@pytest.fixture
def hogs():
    spinning = [subprocess.Popen([sys.executable, "-Sc", "while True: pass"]) for _ in range(2)]
    yield
    for each in spinning:
        each.kill()
        each.wait()


@needs_linux
@pytest.mark.slow
def test_a_campaign_is_clean_and_exercises_every_fault():
    found = command_json("stress", "--procs", 8, "--runs", 120, "--seed", 0)
    assert (found["runs"], found["violations"], found["hangs"], found["leftovers"]) == (120, 0, 0, 0)
    assert min(found["kills"], found["stops"], found["restarts"], found["fallback_runs"]) > 0
    assert min(found["decided"].values()) > 0 and sum(found["decided"].values()) == 120
    assert found["named"]["runs"] == 4
    assert set(found["percentiles"]) == {"work", "hotness", "hot_spot", "seconds"}
    assert not list(Path().iterdir())


@pytest.mark.parametrize("protocol", BUILT_IN)
@pytest.mark.slow
def test_each_protocol_holds_beside_busy_processes(hogs, protocol):
    found = shmcons.stress(procs=5, runs=20, seed=1, protocol=protocol)
    assert (found.runs, found.failure) == (20, None)
    assert found.faulted_runs > 0


@pytest.mark.slow
def test_a_portable_campaign_is_clean_and_exercises_every_fault():
    found = shmcons.stress(procs=3, runs=12, seed=0, timeliness=True, portable=True)
    assert (found.runs, found.failure, found.portable, found.named["runs"]) == (12, None, True, 0)
    assert min(found.kills, found.stops, found.restarts, found.fallback_runs) > 0
    assert found.asynchrony["lateness_max"]["max"] > 0


@pytest.mark.slow
def test_a_broken_protocol_is_caught_and_kept_and_repeats(portable):
    flags = "--protocol=protocols.faulty_protocols:Stubborn", *["--portable"] * portable
    found = command_json("stress", "--procs", 3, "--runs", 50, "--seed", 2, *flags, status=1)
    assert ("--portable" in found["command"]) == found["portable"] == portable
    assert (found["violations"], found["hangs"]) == (1, 0)
    saved = Path(found["saved"])
    assert json.loads((saved / "report.json").read_text())["violation"] == found["failure"]
    assert set(np.fromfile(saved / "block.bin", np.int64)) >= {1, 2}
    again = command(*shlex.split((saved / "command.txt").read_text())[1:])
    assert again.returncode == 1
    assert "agreement is broken" in again.stdout


@pytest.mark.slow
def test_a_protocol_that_waits_for_a_stopped_process_is_caught():
    with pytest.raises(shmcons.IncompleteError, match="steps without deciding") as caught:
        for seed in range(50):
            shmcons.run([0, 1], protocol="protocols.faulty_protocols:Waiting", stop=1, seed=seed)
    assert caught.value.report.attempts[0]["fault"] == "stop"
    found = shmcons.stress(procs=3, runs=300, seed=0, protocol="protocols.faulty_protocols:Waiting")
    assert (found.hangs, found.violations) == (1, 0)
    assert "steps without deciding" in found.failure


@pytest.mark.slow
def test_the_traces_of_a_failure_are_kept():
    for seed in range(2, 20):
        found = shmcons.stress(procs=6, runs=1, seed=seed, protocol="protocols.faulty_protocols:Stubborn")
        if found.saved and (path := Path(found.saved, "traces.npz")).exists():
            with np.load(path) as traces:
                steps = {tuple(step[1:]) for trace in traces.values() for step in trace.tolist()}
            assert set() < steps <= {(seat, 1) for seat in range(6)}
            return
    pytest.fail("no failure was traced")


@pytest.mark.slow
def test_ctrl_c_prints_the_summary_so_far(portable):
    arguments = ["stress", "--procs", "4", "--seconds", "100", "--json", *["--portable"] * portable]
    with psutil.Popen([*COMMAND, *arguments], stdout=subprocess.PIPE) as running:
        seen = set()
        eventually(lambda: seen.update(each.pid for each in running.children(True)) or len(seen) > 12)
        running.send_signal(signal.SIGINT)
        found = json.loads(running.stdout.read())
    assert (running.returncode, found["interrupted"], found["failure"]) == (130, True, None)
    assert found["runs"] > 0


@pytest.mark.slow
def test_timeliness_adds_the_asynchrony_report():
    found = shmcons.stress(procs=4, runs=6, seed=1, timeliness=True)
    assert found.failure is None
    assert 1 <= found.asynchrony["worst"]["seed"] <= 6
    assert found.asynchrony["lateness_max"]["max"] >= found.asynchrony["lateness_p50"]["p50"] >= 0
    assert "delta*" in command("stress", "--procs", 4, "--runs", 6, "--timeliness").stdout
