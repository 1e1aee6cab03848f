"""What `pip install --no-deps` gives: the package, on a Python that has only its standard library."""

import os
import re
import subprocess
import sys
from importlib.metadata import requires

import pytest
from support import ROOT

from shmcons.cli.main import COMMANDS
from shmcons.dependencies import COMMANDS_WITHOUT, LIBRARIES

ADVICE = f"pip install {' '.join(LIBRARIES)}"

HANDLES = """
import pkgutil, sys, importlib, shmcons
from shmcons import *

for layer in "handles", "protocols", "blocks", "registers":
    for module in pkgutil.walk_packages([f"{shmcons.__path__[0]}/{layer}"], f"shmcons.{layer}."):
        importlib.import_module(module.name)

name = sys.argv[1]
try:
    print(decide(f"{name}-decide", "a"), once(f"{name}-once", lambda: "b"))
    with Agreement(f"{name}-agreement") as agreement, Cell(f"{name}-cell", 1) as cell:
        agreement.propose("c")
        cell.update(lambda count: count + 1)
        print(agreement.peek().value, cell.get()[1])
    with Lease(f"{name}-lease") as lease, lease.acquire() as term, Monitor(f"{name}-monitor", 2):
        print(term.token > 0)
finally:
    for kind in "decide", "once", "agreement", "cell", "lease", "monitor":
        remove(f"{name}-{kind}")
try:
    simulate()
except IncompleteError as error:
    print(error)
"""


@pytest.fixture
def python(tmp_path):
    (tmp_path / "shmcons").symlink_to(ROOT / "shmcons")

    def python(*arguments):
        line = [sys.executable, "-S", "-E", *arguments]  # no site-packages, and no PYTHONPATH
        return subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)

    return python


def test_the_handles_work_and_a_tool_says_what_to_install(python):
    done = python("-c", HANDLES, f"no-deps-{os.getpid()}")
    assert done.returncode == 0, done.stderr
    *results, refusal = done.stdout.splitlines()
    assert results == ["a b", "c 2", "True"] and refusal.endswith(ADVICE)


@pytest.mark.slow
def test_the_handles_commands_work(python):
    def output(*arguments):
        done = python("-m", "shmcons", *arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    value, lock, once = (f"no-deps-{os.getpid()}-{each}" for each in range(3))
    try:
        assert output("propose", value, "first") == output("peek", value) == "first\n"
        assert output("lock", lock, "--", "echo", "held") == "held\n"
        assert [output("once", once, "--", "echo", "ran") for _ in range(2)] == ["ran\n", ""]
        assert re.search(rf"^{value} +agreement .* decided$", output("ls"), re.M)
        assert output("inspect", value).startswith(f'{value}: agreement, decided "first"')
    finally:
        output("rm", "--if-idle", value, lock, once)
    assert "coordinate your workers" in output("--help")


@pytest.mark.parametrize("command", [each for each in COMMANDS if each not in COMMANDS_WITHOUT])
def test_any_other_command_says_in_one_line_what_to_install(python, command):
    done = python("-m", "shmcons", command)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (3, "") and line.endswith(ADVICE)


def test_that_advice_names_what_a_plain_install_brings():
    needed = [re.match(r"[\w-]+", each)[0] for each in requires("shmcons") if "extra ==" not in each]
    assert sorted(needed) == sorted(LIBRARIES)
