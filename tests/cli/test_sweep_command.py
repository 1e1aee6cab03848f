import csv
import json
import signal
import subprocess

import pytest
from distributed import LocalCluster
from support import COMMAND, ROOT, command, command_json, eventually, refusal

import shmcons

SMALL = [
    "sweep",
    "--procs",
    "2,3",
    "--protocols",
    "lean",
    "conciliator",
    "--schedules",
    "random",
    "--seeds",
    "2",
]


def timeless(rows):
    return [{**row, "seconds": None} for row in rows]


@pytest.mark.slow
def test_each_row_is_the_run_that_its_columns_name(tmp_path):
    found = command_json(*SMALL, "--set", "rival_rounds=1", "--plot", tmp_path / "sweep.svg")
    assert len(found["rows"]) == 8 and len(found["medians"]) == 4
    for row in found["rows"]:
        named = {key: row[key] for key in ("procs", "protocol", "schedule", "seed")}
        report = shmcons.simulate(**named, constants=shmcons.Constants(rival_rounds=1))
        assert (row["work"], row["contention_cost"]) == (report.work, report.contention_cost)
    assert "n log³ n" in (tmp_path / "sweep.svg").read_text()


@pytest.mark.slow
def test_the_real_scheduler_is_a_schedule():
    (row,) = command_json("sweep", "--procs", 3, "--schedule", "os", "--seeds", 1)["rows"]
    assert (row["schedule"], row["violation"]) == ("os", None) and row["work"] > 0


@pytest.mark.slow
@pytest.mark.parametrize("name", ["table.csv", "table.json"])
def test_a_sweep_resumes_from_its_rows(tmp_path, name):
    first = command_json(*SMALL, "--out", tmp_path / name)
    more = command_json(*SMALL, "--seeds", 3, "--out", tmp_path / name)
    assert (first["kept"], more["kept"], len(more["rows"])) == (0, 8, 12)
    assert [row for row in more["rows"] if row["seed"] < 2] == first["rows"]


@pytest.mark.slow
def test_a_table_saved_by_a_spreadsheet_resumes_and_keeps_its_own_column(tmp_path):
    path = tmp_path / "table.csv"
    command_json(*SMALL, "--out", path)
    heading, *rows = path.read_text().splitlines()
    path.write_text("\r\n".join([f"{heading},Note", *(f"{row},café" for row in rows), ",,,"]), "utf-8-sig")
    assert command_json(*SMALL, "--seeds", 3, "--out", path)["kept"] == 8
    notes = [row["Note"] for row in csv.DictReader(path.read_text().splitlines())]
    assert notes == ["café"] * 8 + [""] * 4
    assert path.read_bytes().startswith(b"\xef\xbb\xbfprocs,")


@pytest.mark.slow
def test_whole_numbers_may_come_back_from_pandas_with_a_point(tmp_path):
    path = tmp_path / "table.json"
    rows = command_json(*SMALL, "--out", path)["rows"]
    path.write_text(json.dumps([{**row, "hotness": float(row["hotness"])} for row in rows]))
    assert command_json(*SMALL, "--out", path)["rows"] == rows


@pytest.mark.slow
@pytest.mark.parametrize("cell", ["n/a", "nan", "inf"])
def test_a_cell_that_is_no_number_is_named(tmp_path, cell):
    path = tmp_path / "table.json"
    path.write_text(json.dumps([{"procs": 2, "protocol": "lean", "engine": "compiled", "seconds": cell}]))
    assert f"row 1 has '{cell}' for seconds" in refusal(*SMALL, "--out", path)


def test_another_file_is_refused_and_left_alone(tmp_path):
    (path := tmp_path / "table.csv").write_text("name,age\nx,3\n")
    assert "no column 'procs'" in refusal(*SMALL, "--out", path)
    assert path.read_text() == "name,age\nx,3\n"


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_sweep_keeps_its_rows(tmp_path, ending):
    path = tmp_path / "table.csv"
    with subprocess.Popen([*COMMAND, "sweep", "--procs", "2,4096", "--seeds", "1", "--out", path]) as running:
        try:
            eventually(path.exists)
        finally:
            running.send_signal(ending)
    assert command_json("sweep", "--procs", 2, "--seeds", 1, "--out", path)["kept"] == 1


@pytest.mark.slow
def test_a_violation_is_a_row_and_exits_1():
    done = command(
        "sweep", "--procs", 2, "--protocol", "protocols.faulty_protocols:Stubborn", cwd=ROOT / "tests"
    )
    assert done.returncode == 1
    assert "seed 0: agreement is broken" in done.stderr


@pytest.mark.slow
def test_a_dask_cluster_gives_the_same_rows():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options, worker_dashboard_address="127.0.0.1:0") as cluster:
        remote = command_json(*SMALL, "--dask", cluster.scheduler_address)
        assert cluster.scheduler.n_tasks == 8
    assert timeless(remote["rows"]) == timeless(command_json(*SMALL)["rows"])
