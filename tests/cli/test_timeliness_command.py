import json
import re
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from support import eventually

from shmcons.cli.main import main

pytestmark = pytest.mark.slow

COMMAND = [sys.executable, "-m", "shmcons", "timeliness"]


def start(line):
    return subprocess.Popen(
        [*COMMAND, *line.split()], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )


def output(process):
    printed, complaints = process.communicate(timeout=120)
    assert (process.returncode, complaints) == (0, "")
    return printed


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Started together, since they mostly sleep. δ is wide, so that a loaded machine causes no accusation."""
    plot = tmp_path_factory.mktemp("timeliness") / "run.png"
    lines = {
        "faults": "-n 8 --stop leader@0.1 --resume all@2 --kill leader@3 --restart all@5 --json",
        "delay": "--procs 8 --delay 0:all:1.8@0.1 --delay 0:1:0@0.1 --seconds 3 --json",
        "text": f"--procs 4 --family RING --kill 0@100ms --seconds 2.5 --plot {plot}",
        "path": "--procs 3 --family path --delay 0:2:2 --seconds 2.5 --json",
    }
    started = {key: start(f"--delta 0.6 {line}") for key, line in lines.items()}
    return {"plot": plot, **{key: output(process) for key, process in started.items()}}


def test_each_failover_and_return_is_timed(runs):
    found = json.loads(runs["faults"])
    stop, resume, kill, restart = found["faults"]
    assert [fault["seats"] for fault in found["faults"]] == [[0], [0], [1], [1]]
    assert [fault["new_leader"] for fault in found["faults"]] == [1, 1, 2, 2]
    assert min(stop["failover"], kill["failover"]) > 0
    assert resume["failover"] is restart["failover"] is None
    assert all(fault["live_settled"] > 0 for fault in found["faults"])
    assert (found["leader"], found["live"], found["leader_changes"]) == (2, list(range(8)), 2)


def test_delayed_links_are_routed_around(runs):
    assert json.loads(runs["delay"])["edges"] == [[0, 1], *([1, seat] for seat in range(2, 8))]
    assert json.loads(runs["path"])["edges"] == [[0, 1], [1, 2]]


def test_the_text_shows_changes_then_failovers_and_the_plot_is_drawn(runs):
    first, *middle, last = runs["text"].splitlines()
    assert re.search(r"leader 0  live 0-3  links 0>(\d) \1>(\d) \2>(\d) \3>0$", first)
    assert any(re.search(r"leader 1  live 1-3  links 1>(\d) \1>(\d) \2>1$", line) for line in middle)
    assert last.split()[1:6] == ["kill", "0", "0", "to", "1"]
    assert runs["plot"].read_bytes().startswith(b"\x89PNG")


def test_a_killed_command_leaves_no_process_even_a_stopped_one_and_no_block():
    command = start("--procs 3 --stop 1@0 --seconds 100")
    try:
        while "stop 1" not in (line := command.stdout.readline()):
            assert line
        members = psutil.Process(command.pid).children(recursive=True)
        assert sum(member.num_threads() == 2 for member in members) == 3
        mapped = Path(f"/proc/{members[-1].pid}/maps").read_text().splitlines()
        assert all(line.endswith("(deleted)") for line in mapped if "/dev/shm" in line)
    finally:
        command.kill()

    def gone(member):
        try:
            return member.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    eventually(lambda: all(map(gone, members)))
    command.communicate()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--procs 65", "from 1 to 64"),
        ("--procs 13 --family ring", "at most 12"),
        ("--delta soon", "not a time"),
        ("--seconds 0", "seconds"),
        ("--kill 8@1", "from 0 to 7"),
        ("--kill 3", "WHO@TIME"),
        ("--kill boss@1", "'leader' or 'all'"),
        ("--kill 1@nan", "finite"),
        ("--kill 1@5 --seconds 2", "not within the run"),
        ("--stop 1@2 --resume 1@1", "follows no stop"),
        ("--delay 1:1:0.3@1", "different seats"),
        ("--delay 1:2:-1@1", "0 or more"),
        ("--source 1", "path"),
        ("--plot run.txt", "format"),
    ],
)
def test_bad_input_is_refused_in_one_line_that_names_the_cause(capsys, line, cause):
    assert main(["timeliness", *line.split()]) == 2
    printed, complaint = capsys.readouterr()
    assert (printed, complaint.count("\n")) == ("", 1)
    assert cause in complaint
