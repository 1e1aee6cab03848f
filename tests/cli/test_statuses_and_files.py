"""Exit statuses, standard streams and users' files, in the situations that scripts create."""

import csv
import os
import shlex
import stat
import subprocess
import sys
import time

import psutil
import pytest
from support import COMMAND, ROOT, command, command_json, refusal

import shmcons

SHMCONS = shlex.join(COMMAND)
STUBBORN = "--protocol protocols.faulty_protocols:Stubborn -n 2"
SWEEP = ["sweep", "-n", 2, "--protocol", "lean", "--jobs", 1]


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"))


def shell(line):
    return subprocess.run(["bash", "-c", line], capture_output=True, text=True)


@pytest.mark.parametrize(("arguments", "status"), [("-n 2", 0), (STUBBORN, 1)])
@pytest.mark.slow
def test_a_closed_pipe_changes_no_status_and_loses_no_plot(arguments, status, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [*COMMAND, "simulate", *arguments.split(), "--plot", "run.png"], stdout=writer, stderr=writer
    )
    os.close(writer)
    assert (done.returncode, (tmp_path / "run.png").exists()) == (status, True)


@pytest.mark.parametrize("closed", ["<&-", ">&-", "2>&-", "<&- >&- 2>&-"])
@pytest.mark.slow
def test_a_run_needs_no_standard_stream(closed):
    done = shell(f"{SHMCONS} -n 2 {closed}")
    assert (done.returncode, done.stderr) == (0, "")
    program = "import shmcons, sys; sys.exit(5 + shmcons.consensus([1, 1]))"
    assert shell(f"{shlex.join([sys.executable, '-c', program])} {closed}").returncode == 6


def test_an_error_never_goes_to_stdout():
    done = shell(f"{SHMCONS} -n 0 2>&-")
    assert (done.returncode, done.stdout) == (2, "")


@pytest.mark.slow
def test_output_that_is_lost_is_neither_a_success_nor_a_violation():
    done = shell(f"{SHMCONS} simulate -n 2 >/dev/full")
    assert done.returncode == 3 and "No space left" in done.stderr
    assert shell(f"{SHMCONS} simulate {STUBBORN} >/dev/full").returncode == 1


@pytest.mark.slow
def test_a_run_works_beside_more_than_1024_descriptors():
    program = (
        "import os, resource, shmcons; resource.setrlimit(resource.RLIMIT_NOFILE, (2048, 2048))\n"
        "held = [os.dup(1) for _ in range(1100)]; print(shmcons.consensus([1, 1]))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "1\n"


def test_a_frozen_program_is_not_started_again(monkeypatch):
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    with pytest.raises(shmcons.IncompleteError, match="frozen"):
        shmcons.consensus([0, 1])


MINE = """import shmcons, sys
class Picky(shmcons.Scheduler):
    def pick(self):
        return {}["seat"]
class Quitter:
    def __init__(self, procs, layout): pass
    def propose(self, port, bit, seat):
        sys.exit(1)
class Unborn:
    def __init__(self, procs, layout):
        raise RuntimeError("no")
"""


@pytest.mark.parametrize(
    ("arguments", "status", "line"),
    [
        ("simulate --schedule mine:Picky", 2, 4),
        ("sweep -n 2 --schedule mine:Picky", 2, 4),
        ("simulate --protocol mine:Quitter", 3, 8),
        ("run -n 2 --protocol mine:Quitter", 3, 8),
        ("stress -n 2 --runs 1 --seed 1 --protocol mine:Quitter", 3, 8),
        ("run --protocol mine:Unborn", 2, 11),
        ("check --protocol unparsed:Mine", 2, 2),
    ],
)
@pytest.mark.slow
def test_an_error_in_a_users_code_shows_their_line_and_is_no_violation(arguments, status, line, tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    (tmp_path / "unparsed.py").write_text("\nclass Mine(:\n")
    done = command(*arguments.split())
    assert (done.returncode, done.stderr.count("\n")) == (status, 1)
    assert f".py, line {line})" in done.stderr and str(tmp_path) in done.stderr


def test_an_error_inside_explore_comes_with_its_schedule():
    with pytest.raises(ZeroDivisionError) as caught:
        shmcons.explore([lambda port: 1 // (1 - port.load(0)), lambda port: port.store(0, 1)], memory="sc")
    assert [step[:2] for step in caught.value.trace if step.operand == 0] == [(1, "store"), (0, "load")]
    assert "program 1: store 0 1" in caught.value.__notes__[0]


@pytest.mark.parametrize(
    "call",
    [
        lambda: shmcons.explore([print], restarts=10**30),
        lambda: shmcons.explore(iter(lambda: print, None)),
        lambda: shmcons.run(procs=2, cpus=range(10**10)),
        lambda: shmcons.sweep(procs=range(1, 10**10)),
        lambda: shmcons.sweep(jobs=10**9),
        lambda: shmcons.check("lean", kills=10**30),
    ],
)
def test_an_extreme_argument_is_refused(call):
    with pytest.raises(ValueError):
        call()


def save(path):
    shmcons.simulate([0, 1], protocol="lean", seed=1, save=path)


def test_saving_goes_through_links_and_keeps_the_mode(tmp_path):
    (target := tmp_path / "target").touch(0o640)
    (tmp_path / "link").symlink_to(target)
    save(tmp_path / "link")
    assert (tmp_path / "link").is_symlink() and stat.S_IMODE(target.stat().st_mode) == 0o640
    os.link(target, tmp_path / "twin")
    (tmp_path / "twin").write_text("")
    save(target)
    assert len(shmcons.replay(tmp_path / "twin")) > 4
    assert sorted(each.name for each in tmp_path.iterdir()) == ["link", "target", "twin"]


@pytest.mark.slow
def test_saving_and_reading_go_through_pipes_and_devices(tmp_path):
    os.mkfifo("pipe")
    done = shell(
        f"{SHMCONS} simulate -n 2 --protocol lean --save pipe >/dev/null & {SHMCONS} replay pipe; wait $!"
    )
    assert done.returncode == 0 and "decides" in done.stdout
    save("/dev/null")
    assert (tmp_path / "pipe").is_fifo() and stat.S_ISCHR(os.stat("/dev/null").st_mode)


@pytest.mark.slow
def test_a_killed_save_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "saved").write_text("old")
    with psutil.Popen([*COMMAND, "simulate", "-n", "1024", "--save", "saved"]) as running:
        while running.io_counters().write_chars < 1 << 20:
            time.sleep(0.01)
        running.kill()
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("saved", "old")]


@pytest.fixture
def table(tmp_path):
    shmcons.sweep(procs=2, protocol="lean", seeds=2, jobs=1, out=tmp_path / "table.csv")
    return tmp_path / "table.csv"


def resumed(table, seeds=3):
    return shmcons.sweep(procs=2, protocol="lean", seeds=seeds, jobs=1, out=table)


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.slow
def test_a_sweep_keeps_titles_separators_remarks_and_unnamed_columns(table, separator):
    heading, first, second = csv.reader(table.read_text().splitlines())
    first[heading.index("seconds")] = "0,5"
    lines = [["My table"], [*heading, "", ""], [*first, "a", "=1+1", "spare"], second, ["total"]]
    with table.open("w", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(lines)
    found = resumed(table)
    assert (found.kept, found.rows[0]["seconds"]) == (2, 0.5)
    *old, new = csv.reader(table.read_text().splitlines(), delimiter=separator)
    assert (old, new[:4]) == (lines, ["2", "lean", "lockstep", "2"])


def with_cell(heading, line, column):
    cells = dict(zip(heading.split(","), line.split(","), strict=True))
    return ",".join({**cells, column: "it went wrong"}.values())


@pytest.mark.slow
def test_a_table_that_r_saved_resumes(table):
    heading, *lines = csv.reader(table.read_text().splitlines())
    lines[0][heading.index("work")] = "1e+05"
    numbered = [[number, *(cell or "NA" for cell in line)] for number, line in enumerate(lines, 1)]
    with table.open("w", newline="") as file:
        csv.writer(file).writerows([["", *heading], *numbered])
    found = resumed(table)
    assert (found.kept, found.rows[0]["work"], found.rows[0]["violation"]) == (2, 100_000, None)
    assert not table.read_bytes().startswith(b"\xef")


@pytest.mark.slow
def test_a_table_from_before_the_machines_gains_their_columns_beside_its_users(table):
    lines = list(csv.reader(table.read_text().splitlines()))
    lines = [line[: lines[0].index("line_hot_spot")] for line in lines]
    table.write_text(
        "\n".join(",".join([*line, own]) for line, own in zip(lines, ("note", "a", "b"), strict=True))
    )
    found = shmcons.sweep(
        procs=2, protocol="lean", schedule="lockstep", machine="stall", seeds=2, jobs=1, out=table
    )
    rows = list(csv.DictReader(table.read_text().splitlines()))
    assert found.kept == 2 and [(row["note"], bool(row["time"])) for row in rows] == [
        ("a", False),
        ("b", False),
        ("", True),
        ("", True),
    ]


@pytest.mark.slow
def test_a_row_that_was_cut_short_or_failed_is_run_again(table):
    heading, first, second = table.read_text().splitlines()
    work = resumed(table, 2).rows[0]["work"]
    cut = first[: first.index(f",{work},") + 2]
    table.write_text("\n".join([f"{heading},note", f"{with_cell(heading, second, 'incomplete')},mine", cut]))
    found = resumed(table, 2)
    assert (found.kept, found.rows[0]["work"]) == (0, work)
    rows = list(csv.DictReader(table.read_text().splitlines()))
    assert [(row["seed"], row["incomplete"], row["note"]) for row in rows] == [
        ("1", "", "mine"),
        ("0", "", ""),
    ]


@pytest.mark.slow
def test_a_violation_stays_on_record_when_its_run_is_mended(table):
    heading, first, _ = table.read_text().splitlines()
    table.write_text(f"{heading}\n{with_cell(heading, first, 'violation')}\n")
    assert (resumed(table, 1).kept, resumed(table, 1).kept) == (0, 1)
    assert [row["violation"] for row in csv.DictReader(table.read_text().splitlines())] == [
        "it went wrong",
        "",
    ]


@pytest.mark.slow
def test_two_sweeps_at_once_lose_no_row(tmp_path):
    both = [
        subprocess.Popen(
            [*COMMAND, *map(str, SWEEP), "--seed", first, "--seeds", "30", "--out", "t.csv"],
            stdout=subprocess.DEVNULL,
        )
        for first in ("0", "100")
    ]
    assert [each.wait() for each in both] == [0, 0]
    assert len((tmp_path / "t.csv").read_text().splitlines()) == 61


def test_a_users_text_does_not_become_a_formula(tmp_path):
    formula = type("=1+1", (shmcons.examples.Splitter,), {"__module__": __name__})
    for kept in (0, 1):
        assert shmcons.sweep(procs=2, protocol=formula, seed=-1, seeds=1, jobs=1, out="t.csv").kept == kept
    assert (tmp_path / "t.csv").read_text().splitlines()[1].startswith("2,'=1+1,lockstep,-1,")


@pytest.mark.slow
def test_a_table_that_cannot_be_read_gets_its_cause_and_is_left(table):
    table.write_bytes(data := table.read_text().encode("utf-16"))
    assert "not UTF-8" in refusal(*SWEEP, "--out", table)
    assert table.read_bytes() == data
    assert command_json(*SWEEP, "--out", "fresh.json")["kept"] == 0
