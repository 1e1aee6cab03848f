import json
import os
import subprocess
import sys

import pytest
from support import COMMAND, ROOT, command, command_json, needs_linux

from shmcons import __version__
from shmcons.cli.main import COMMANDS, main

TESTS = ROOT / "tests"  # where faulty_protocols is found


@pytest.mark.slow
def test_the_json_has_every_promised_key():
    report = command_json("--procs", 4, "--seed", 5)
    promised = (
        "procs protocol engine seed inputs decisions value fallbacks seconds work hotness hot_spot "
        "contention_cost overlap regions attempts"
    )
    assert set(report) >= set(promised.split())
    assert (report["inputs"], report["seed"], report["engine"]) == ([0, 1, 0, 1], 5, "compiled")
    assert set(report["attempts"][0]) >= {"seat", "input", "fault", "decision"}
    assert sum(region["loads"] + region["stores"] for region in report["regions"].values()) == report["work"]


@pytest.mark.slow
def test_a_pipe_gets_the_verdict_first_as_plain_text():
    done = command("--inputs", "ones", "--procs", 3)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("Agreed on 1")
    assert "\x1b" not in done.stdout
    assert all(word in done.stdout for word in ("W.out", "hot spot", "n log^2 n"))


@pytest.mark.parametrize(
    "typed", [["0110"], ["0,1,1,0"], ["0 1 1 0"], ["0", "1", "1", "0"], ["[0, 1, 1, 0]"]]
)
@pytest.mark.slow
def test_bits_are_read_as_people_type_them(typed, capsys):
    assert main(["run", "--inputs", *typed, "--no-trace", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["inputs"] == [0, 1, 1, 0]


@pytest.mark.slow
def test_set_and_budget_reach_the_protocol():
    report = command_json("--procs", 2, "--set", "Vote-Cells = 40", "--budget", "1,000")
    assert (report["constants"]["vote_cells"], report["constants"]["budget"]) == (40, 1000)
    assert report["fallbacks"] == 2


@pytest.mark.parametrize("driver", ["run", "simulate"])
@pytest.mark.slow
def test_a_plot_is_drawn(tmp_path, driver):
    assert (
        command(driver, "--procs", 5, "--kill", 2, "--seed", 1, "--plot", tmp_path / "run.svg").returncode
        == 0
    )
    picture = (tmp_path / "run.svg").read_text()
    assert all(label in picture for label in ("W.out", "convergence", "killed"))


def test_the_version_is_printed():
    assert command("--version").stdout == f"shmcons {__version__}\n"


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([name, "--help"])
    assert capsys.readouterr().out.startswith(f"usage: shmcons {name}")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--procs 0", "procs"),
        ("--procs 4097", "4096"),
        ("--procs many", "not a whole number"),
        ("--inputs 012", "bits such as 0110"),
        ("--inputs 01 --procs 3", "2 inputs"),
        ("--set coin=3", "did you mean coins?"),
        ("--set coins", "NAME=VALUE"),
        ("--protocol paxos", "choose from aumann-bender"),
        ("--protocol nowhere:Thing", "cannot load"),
        ("--kill 8", "spare none"),
        ("--cpus 3-1", "such as 0,2-3"),
        ("--plot nowhere/run.png", "no directory"),
        ("--plot run.png --no-trace", "leave out --no-trace"),
        ("strss", "choose from run, simulate"),
        ("simulate --schedule fair", "choose from lockstep"),
        ("simulate --memory arm", "tso"),
        ("stress --runs 1 --seconds 1", "runs"),
        ("sweep --out table.xlsx", ".csv or .json"),
    ],
)
def test_bad_input_gets_one_line(arguments, cause, capsys, monkeypatch):
    monkeypatch.setattr("sys.path", [*sys.path])  # the command adds the current folder
    assert main(arguments.split()) == 2
    out, err = capsys.readouterr()
    assert not out and cause in err and err.count("\n") == 1


@pytest.mark.slow
def test_a_violation_exits_1_and_a_time_out_3():
    faulty = "--protocol", "protocols.faulty_protocols:Stubborn"
    broken = command_json(*faulty, status=1, cwd=TESTS)
    assert (broken["value"], broken["decisions"]) == (None, [0, 1] * 4)
    late = command("-n", 2, "--protocol", "protocols.faulty_protocols:Endless", "--timeout", 0.5, cwd=TESTS)
    assert late.returncode == 3 and "time-out of 0.5 s" in late.stderr


@needs_linux
@pytest.mark.slow
def test_too_many_processes_for_the_machine_get_the_remedy():
    limited = ["bash", "-c", 'ulimit -u 50 && exec "$@"', "-", *COMMAND, "--procs", "64"]
    done = subprocess.run(
        limited, capture_output=True, text=True, env={**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    )
    assert (done.returncode, done.stderr.count("\n")) == (3, 1)
    assert "ulimit -u" in done.stderr
