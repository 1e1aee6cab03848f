"""What many tests need: the command as a user runs it, and patience."""

import json
import shutil
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import pytest

from shmcons.linux import IS_LINUX

ROOT = Path(__file__).resolve().parents[2]
COMMAND = [sys.executable, "-m", "shmcons"]
HAS_NO_GIL = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))

needs_linux = pytest.mark.skipif(not IS_LINUX, reason="only Linux has this")
needs_gil = pytest.mark.skipif(HAS_NO_GIL, reason="interpreted, sharing memory needs the GIL")


def copy_unbuilt(folder):
    shutil.copytree(ROOT / "shmcons", folder / "shmcons", ignore=shutil.ignore_patterns("*.so"))


def command(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, **options)


def command_json(*arguments, status=0, **options):
    done = command(*arguments, "--json", **options)
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)


def refusal(*arguments, status=2, **options):
    """The one line that a refused command prints."""
    done = command(*arguments, **options)
    assert (done.returncode, done.stdout) == (status, ""), done.stderr
    (line,) = done.stderr.splitlines()
    return line


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.005)
    return result
