"""`shmcons check` beside spin: CPU time from source to verdict, so with our start-up and spin's compiler.

Both look for a breach of mutual exclusion and for a deadlock, under sequential consistency.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any, NamedTuple

from benchmarks.spread import spread
from shmcons.render.terminal import say, table

SIZES = {"TtasLock": 8, "FilterLock": 4, "Bakery": 4, "TicketLock": 8, "McsLock": 6}
_MODELS = Path(__file__).parent / "models"
# A child's peak memory starts at its parent's, so a small process starts the command.
_METER = """
import os, sys
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss, file=sys.stderr)
sys.exit(bool(status))
"""


class Cost(NamedTuple):
    states: int
    seconds: float
    peak_mb: float


def measure(rounds: int, sizes: Mapping[str, int] = SIZES) -> dict[str, Any]:
    results = {}
    for lock, procs in sizes.items():
        ours, theirs = [], []
        for _ in range(rounds):
            ours.append(_ours(lock, procs))
            theirs += [_spin(lock, procs)] if shutil.which("spin") else []
        ratios = [mine.seconds / other.seconds for mine, other in zip(ours, theirs, strict=False)]
        results[lock] = {
            "procs": procs,
            "ours": _median(ours),
            "spin": _median(theirs) if theirs else None,
            "against_spin": spread(ratios) if ratios else None,
        }
    return results


def ratios(results: dict[str, Any]) -> list[float]:
    return [each["against_spin"]["median"] for each in results.values() if each["spin"]]


def render(results: dict[str, Any]) -> None:
    say("Checking a lock, in CPU time from source to verdict", "bold")
    rows = (
        [
            lock,
            each["procs"],
            *each["ours"].values(),
            *([*each["spin"].values(), each["against_spin"]["median"]] if each["spin"] else [None] * 4),
        ]
        for lock, each in results.items()
    )
    table(["", "procs", "states", "s", "MB", "spin: states", "s", "MB", "against spin"], rows)
    found = ratios(results)
    say(f"Geometric mean: {geometric_mean(found):.2f}" if found else "spin is not on PATH")
    say()


def _ours(lock: str, procs: int) -> Cost:
    flags = f"--protocol=textbook:{lock}", f"--procs={procs}", "--memory=sc", "--max-states=100000000"
    output, *cost = _run([sys.executable, "-m", "shmcons", "check", *flags, "--json"], _MODELS)
    return Cost(json.loads(output)["states"], *cost)


def _spin(lock: str, procs: int) -> Cost:
    script = f"spin -DPROCS={procs} -a {lock}.pml && cc -O2 -DSAFETY -o pan pan.c && ./pan -m100000 -w22"
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(_MODELS, folder, dirs_exist_ok=True)
        output, *cost = _run(["sh", "-c", script], Path(folder))
    if "errors: 0" not in output or "too small" in output:
        raise ValueError(f"spin does not pass {lock}: {output}")
    return Cost(int(re.findall(r"(\d+) states, stored", output)[0]), *cost)


def _run(command: list[str], folder: Path) -> tuple[str, float, float]:
    """Its output, CPU seconds and peak megabytes, its children's included."""
    done = subprocess.run(
        [sys.executable, "-Sc", _METER, *command], cwd=folder, capture_output=True, text=True
    )
    if done.returncode:
        raise ValueError(f"{' '.join(command)} has failed: {done.stdout}{done.stderr}")
    seconds, kilobytes = map(float, done.stderr.split()[-2:])
    return done.stdout, seconds, kilobytes / 1024


def _median(costs: list[Cost]) -> dict[str, float]:
    middle = Cost(*map(median, zip(*costs, strict=True)))
    return middle._replace(states=costs[0].states)._asdict()
