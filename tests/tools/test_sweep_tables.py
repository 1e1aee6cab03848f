"""What a sweep takes from its file, and what it must not."""

import subprocess
import sys
from pathlib import Path

import pytest
from support import command

import shmcons
from shmcons.tools.sweep.source_hash import source_hash
from shmcons.tools.sweep.table import Table

HEADINGS = "procs;protocol;schedule;seed;inputs;constants;value;fallbacks;work;hotness;hot_spot;"
HEADINGS += "contention_cost;overlap;seconds;engine;violation;incomplete\n"


def work_read_from(tmp_path, work, seconds):
    path = tmp_path / "table.csv"
    path.write_text(f"{HEADINGS}2;lean;random;0;half;;1;0;{work};4;2;3;2;{seconds};compiled;;\n")
    (row,) = Table(path).rows.values()
    return row["work"]


@pytest.mark.parametrize(
    ("work", "seconds", "meant"),
    [
        ("45.000", "0.012", 45),
        ("45,000", "0,012", 45),
        ("45.000", "0,01234", 45_000),
        ("45,000", "0.012", 45_000),
        ("45.00", "0.01", 45),
        ("4500.000", "0.01234", 4500),
        ("45.001", "0,5", 45_001),
        ("1,045.000", "0.012", 1045),
        ("1.045,000", "0,012", 1045),
        ("1.000.000", "0", 10**6),
        ("1e+05", "0.5", 10**5),
    ],
)
def test_groups_of_digits_are_told_from_decimals(tmp_path, work, seconds, meant):
    assert work_read_from(tmp_path, work, seconds) == meant


@pytest.mark.parametrize(("work", "seconds"), [("45.000", "0.01234"), ("45,000", "0"), ("45.000", "")])
def test_a_number_that_the_row_does_not_settle_is_refused(tmp_path, work, seconds):
    with pytest.raises(ValueError, match=f"row 1 has '{work}' for work, which may be 45 or 45000"):
        work_read_from(tmp_path, work, seconds)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["table.csv", "table.json"])
def test_a_row_keeps_its_warning(tmp_path, name):
    words = "sweep", "--procs", 2, "--protocol", "lean", "--schedule", "trap@MRAK", "--out", tmp_path / name
    first, resumed = command(*words).stdout, command(*words).stdout
    assert "3 of them kept" in resumed
    assert all(
        "trap could not act: there is no region MRAK" in " ".join(each.split()) for each in (first, resumed)
    )


ALGORITHM = """
import shmcons

class Stores(shmcons.Algorithm):
    names = {"a", "b", "c"}

    def __init__(self, procs, layout):
        self.word = layout.add("WORD", 1)

    def process(self, port, seat):
        from helper import MORE

        for _ in range(1 + MORE):
            port.store(self.word[0], 1)
"""
SWEEP = """
found = shmcons.sweep(protocol={}, procs=2, seeds=1, jobs=1, out="table.csv")
print(found.kept, found.rows[0]["work"])
"""


@pytest.mark.slow
@pytest.mark.parametrize("is_in_the_script", [False, True])
def test_rows_are_reused_only_while_the_source_is_the_same(tmp_path, is_in_the_script):
    def kept_and_work(algorithm, helper, remark=""):
        (tmp_path / "mine.py").write_text(algorithm)
        (tmp_path / "helper.py").write_text(helper)
        script = algorithm + SWEEP.format("Stores") if is_in_the_script else SWEEP.format("'mine:Stores'")
        (tmp_path / "script.py").write_text(f"import shmcons\n{remark}\n{script}")
        return subprocess.check_output([sys.executable, "-B", "script.py"], cwd=tmp_path, text=True).split()

    assert kept_and_work(ALGORITHM, "MORE = 0") == ["0", "2"]
    assert kept_and_work(ALGORITHM, "MORE = 0", "unrelated = 1") == ["1", "2"]
    assert kept_and_work(ALGORITHM.replace("1 + MORE", "2 + MORE"), "MORE = 0") == ["0", "4"]
    assert kept_and_work(ALGORITHM, "MORE = 20") == ["0", "42"]
    assert len((tmp_path / "table.csv").read_text().splitlines()) == 4  # no row is lost
    assert not (tmp_path / "__pycache__").exists()  # -B holds in the workers too


def in_a_notebook(source):
    names = {"__name__": "__main__"}
    exec(source, names)
    return source_hash([names["A"]])


@pytest.mark.parametrize(
    "source",
    [
        "class A:\n  laps = {}",
        "LAPS = {}\nclass A:\n  def f(self): return [LAPS for _ in 'ab']",
        "def g(): return {}\nclass A:\n  f = staticmethod(lambda: g())",
        "class B:\n  def f(self, laps={}): pass\nclass A(B): pass",
        "def make(laps):\n  class A:\n    f = property(lambda self: laps)\n  return A\nA = make({})",
        "import functools\n@functools.cache\ndef g(): return {}\nclass A:\n  def f(self): g()",
        "import contextlib\nclass A:\n  @contextlib.contextmanager\n  def f(self): yield {}",
        "import dataclasses\n@dataclasses.dataclass\nclass B:\n  laps: int\nclass A:\n  b = B({})",
        "class A:\n  def f(self): return ALL, {}\nALL = set([A, int])",
        "import numpy\nclass A:\n  table = numpy.zeros(5000)\n  table[2500] = {}",
        "class B:\n  __slots__ = 'laps',\nclass A:\n  b = B()\n  b.laps = {}",
        "import enum, logging, threading\nclass A:\n  log, lock = logging.getLogger('a'), threading.Lock()\n"
        "  kinds = enum.Enum('Kind', dict(ONE={}))",
        "import shmcons\nclass A(shmcons.Gate):\n  laps = shmcons.Setting({}, 0, 9)",
        "import functools, shmcons\nA = functools.partial(shmcons.examples.Bakery, laps={})",
    ],
)
def test_the_hash_follows_whatever_a_class_can_reach(source):
    assert in_a_notebook(source.format(1)) == in_a_notebook("\n\n" + source.format(1))
    assert in_a_notebook(source.format(1)) != in_a_notebook(source.format(2))


def test_what_is_built_in_has_no_hash():
    assert source_hash([]) == source_hash([shmcons.examples.Bakery]) == ""


@pytest.mark.parametrize("name", ["sweep_1.csv", "sweep_2.csv"])  # never regenerate these
def test_a_stored_table_resumes_whole(tmp_path, name):
    (path := tmp_path / name).write_bytes(Path(__file__).with_name(name).read_bytes())
    protocols = ["lean", "shmcons.examples:CasConsensus"]
    found = shmcons.sweep(
        procs=[2, 3], protocol=protocols, schedule="trap@MARK", machine="stall", seeds=1, out=path
    )
    assert found.kept == len(found.rows) == 8
