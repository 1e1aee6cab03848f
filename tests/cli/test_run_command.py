import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from support import COMMAND, ROOT, command, command_json, eventually, refusal

from shmcons import __version__
from shmcons.cli.main import COMMANDS, main

TESTS = ROOT / "tests"  # where faulty_protocols is found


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


def test_a_pipe_gets_the_verdict_first_as_plain_text():
    done = command("--inputs", "ones", "--procs", 3)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("Agreed on 1")
    assert "\x1b" not in done.stdout
    assert all(word in done.stdout for word in ("W.out", "hot spot", "n log^2 n"))


@pytest.mark.parametrize(
    "typed", [["0110"], ["0,1,1,0"], ["0 1 1 0"], ["0", "1", "1", "0"], ["[0, 1, 1, 0]"]]
)
def test_bits_are_read_as_people_type_them(typed):
    assert command_json("run", "--inputs", *typed, "--no-trace")["inputs"] == [0, 1, 1, 0]


def test_set_and_budget_reach_the_protocol():
    report = command_json("--procs", 2, "--set", "Vote-Cells = 40", "--budget", "1,000")
    assert (report["constants"]["vote_cells"], report["constants"]["budget"]) == (40, 1000)
    assert report["fallbacks"] == 2


@pytest.mark.parametrize("driver", ["run", "simulate"])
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
def test_bad_input_gets_one_line(arguments, cause):
    assert cause in refusal(*arguments.split())


def test_a_violation_exits_1_and_a_time_out_3():
    broken = command_json("--protocol", "faulty_protocols:Stubborn", status=1, cwd=TESTS)
    assert (broken["value"], broken["decisions"]) == (None, [0, 1] * 4)
    late = command_json(
        "-n", 2, "--protocol", "faulty_protocols:Endless", "--timeout", 2, "--no-trace", status=3, cwd=TESTS
    )
    assert "time-out" in late["incomplete"]


def test_too_many_processes_for_the_machine_get_the_remedy():
    limited = ["bash", "-c", 'ulimit -u 50 && exec "$@"', "-", *COMMAND, "--procs", "64"]
    done = subprocess.run(
        limited, capture_output=True, text=True, env={**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    )
    assert (done.returncode, done.stderr.count("\n")) == (3, 1)
    assert "ulimit -u" in done.stderr


def blocks_of(processes):
    paths = set()
    for process in processes:
        with suppress(psutil.Error):
            paths |= {each.path for each in process.memory_maps() if each.path.startswith("/dev/shm/")}
    return paths


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("victim", "ending", "status"),
    [
        ("command", signal.SIGKILL, -9),
        ("command", signal.SIGTERM, -15),
        ("command", signal.SIGINT, 130),
        ("launcher", signal.SIGKILL, 3),
    ],
)
def test_however_the_command_ends_nothing_is_left(victim, ending, status):
    arguments = ["--procs=4", "--hogs=1", "--stop=1", "--no-trace", "--protocol=faulty_protocols:Endless"]
    with psutil.Popen([*COMMAND, *arguments], cwd=TESTS, stderr=subprocess.PIPE, text=True) as running:
        try:
            eventually(lambda: any(each.status() == psutil.STATUS_STOPPED for each in running.children(True)))
            family = running.children(recursive=True)
            (block,) = blocks_of(family)
            assert len(family) >= 6 and not Path(block).exists()  # it has no name to leave
            (running if victim == "command" else running.children()[0]).send_signal(ending)
            assert running.wait(30) == status
        finally:
            with suppress(psutil.NoSuchProcess):
                running.kill()
        eventually(lambda: all(map(has_ended, family)) and not Path(block).exists())
        assert "Traceback" not in running.stderr.read()
