"""Try an installed, compiled shmcons with real processes. The argument is its unbuilt source."""

import os
import platform
import secrets
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from importlib.machinery import EXTENSION_SUFFIXES
from multiprocessing import get_context
from pathlib import Path

from trying import command_json, passed

import shmcons

WORKERS, UPDATES = 4, 2000


def check_files(source: Path) -> None:
    installed, package = Path(shmcons.__file__).parent, source / "shmcons"
    assert installed != package
    files = [path for path in package.rglob("*") if path.is_file() and "__pycache__" not in path.parts]
    modules = [path.with_suffix(EXTENSION_SUFFIXES[0]) for path in files if path.suffix == ".pxd"]
    missing = [path for path in files + modules if not (installed / path.relative_to(package)).exists()]
    assert modules and not missing, missing
    passed(f"all {len(files)} files and {len(modules)} compiled modules are installed")


def check_doctor() -> None:
    found = command_json("doctor")
    counts = found["store_buffering"]
    assert (found["engine"], found["sound"], found["handles_problem"]) == ("compiled", True, None), found
    # Unless the reordering shows without the fence, its absence with the fence proves nothing.
    assert counts["unfenced"] > 0 == counts["fenced"], f"{counts}; this needs two cores that are not busy"
    passed(
        f"doctor on {found['machine']}: in {counts['trials']:,} trials of each kind, a load passed a store "
        f"{counts['unfenced']:,} times without the fence, and {counts['fenced']} times with it"
    )


def take_part(name: str, worker: int) -> int:
    decided: int = shmcons.decide(name, worker)
    with shmcons.Cell(f"{name} cell") as cell:
        for _ in range(UPDATES):
            cell.update(lambda count: count + 1)
    with shmcons.Lease(f"{name} lease") as lease, lease.acquire(60) as term:
        term.check()
    return decided


def check_handles() -> None:
    name = f"shmcons ports {secrets.token_hex(8)}"
    try:
        with ProcessPoolExecutor(WORKERS, get_context("fork")) as pool:
            decisions = set(pool.map(take_part, [name] * WORKERS, range(WORKERS)))
        count = shmcons.Cell(f"{name} cell").get()[1]
    finally:
        for handle in shmcons.Agreement(name), shmcons.Cell(f"{name} cell"), shmcons.Lease(f"{name} lease"):
            handle.remove()
    assert len(decisions) == 1 and decisions <= set(range(WORKERS)), decisions
    assert count == WORKERS * UPDATES, count
    passed(f"decide gave {WORKERS} processes one value, and a cell kept all their {count:,} updates")


def check_faulted_run() -> None:
    report = command_json("run", "--procs", 16, "--kill", 3, "--stop", 3, "--restart", 3, "--seed", 1)
    faults = Counter(attempt["fault"] for attempt in report["attempts"] if attempt["decision"] is None)
    decisions = [attempt["decision"] for attempt in report["attempts"] if attempt["decision"] is not None]
    assert set(faults) == {"kill", "stop", "restart"}, faults
    assert len(set(decisions)) == 1 and len(decisions) >= 10, decisions
    passed(f"{len(decisions)} processes agreed, despite {dict(faults)}")


def check_engines(source: Path) -> None:
    """`python -m` in the source's folder runs the unbuilt files."""
    for schedule, memory in ("lockstep", "sc"), ("random", "tso"):
        flags = "simulate", "--procs", 4, "--seed", 7, "--schedule", schedule, "--memory", memory
        interpreted = command_json(*flags, cwd=source)
        assert interpreted["engine"] == "interpreted"
        for tracing in (), ("--no-trace",):
            compiled = command_json(*flags, *tracing)
            assert compiled["engine"] == "compiled"
            for key in "work", "decisions":
                assert compiled[key] == interpreted[key], (key, compiled[key], interpreted[key])
        passed(f"simulate, {schedule} and {memory}: work is {compiled['work']:,} on both engines")


def main() -> None:
    source = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        check_files(source)
        check_doctor()
        check_handles()
        check_faulted_run()
        check_engines(source)
    print(f"The compiled package works on {platform.machine()}, Python {platform.python_version()}.")


if __name__ == "__main__":
    main()
