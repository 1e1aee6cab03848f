#!/usr/bin/env python
"""Every benchmark of speed, beside its peers in the same run, and then the targets (docs/benchmarks.md)."""

import argparse
import json
import os
import platform
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

from benchmarks import agreement, checker, locks, overheads, simulator, solo, takeover, update, weak_memory

import shmcons
from shmcons.arguments import whole
from shmcons.files import check_writable
from shmcons.registers.port import ENGINE
from shmcons.render.terminal import say, table

PARTS = (
    "solo",
    "simulator",
    "work",
    "agreement",
    "update",
    "takeover",
    "locks",
    "overheads",
    "checker",
    "c11",
)
_WORK_SEEDS = {64: 9, 65: 9, 256: 3, 1024: 3}
_MEASURES = ("work", "hot_spot", "hotness")


def lockstep() -> list[dict[str, Any]]:
    """Counts, which are the same on every machine."""
    rows = []
    for procs, seeds in _WORK_SEEDS.items():
        reports = [shmcons.simulate(procs=procs, schedule="lockstep", seed=seed) for seed in range(seeds)]
        medians = {name: median(getattr(report, name) for report in reports) for name in _MEASURES}
        rows.append({"procs": procs, "seeds": seeds, **medians})
    return rows


def render_lockstep(rows: list[dict[str, Any]]) -> None:
    say("Medians in lock-step", "bold")
    table([name.replace("_", " ") for name in rows[0]], ([*row.values()] for row in rows))
    say()


def targets(results: dict[str, Any]) -> Iterator[tuple[str, float, float]]:
    """Each target that these results cover: its name, the figure, and the most that it may be."""
    if found := results.get("overheads"):
        if found["whole_command"]["procs"] == 1024:
            yield (
                "--procs 1024 --no-trace, against its seconds",
                found["whole_command"]["ratio"]["median"],
                3.0,
            )
        for each in found["memory"]:
            if each["procs"] == 4096 and not each["traced"]:
                yield "MB for each of 4096 processes", each["peak_mb"] / 4096, 1.0
    if work := {row["procs"]: row for row in results.get("work", ())}:
        for procs, most in (64, 1_008_000), (1024, 16_900_000):
            for name, limit in zip(_MEASURES, (most, 14, 140), strict=True):
                yield f"lock-step {name.replace('_', ' ')} at n = {procs}", work[procs][name], limit
        yield "work at n = 65, against n = 64", work[65]["work"] / work[64]["work"], 1.2
    for each in results.get("agreement", {}).get("targets", ()):
        yield f"{each['contender']}, against symlink", each["wall_ratio"], each["at_most"]
    for size in results.get("update", ()):
        for name, figures in size["contenders"].items():
            if name in update.RIVALS or (name == update.FLOCK and size["workers"] == 1):
                yield f"update by {size['workers']}, against {name}", figures["ours_against"]["median"], 1.0
    if found := results.get("locks"):
        for how in "idle", "busy":
            ratio = found[f"cycle_{how}"]["filelock"]["ours_against"]["median"]
            yield f"a lease for a new key, {how}, against filelock", ratio, 1.0
        yield "a turn in a crowd, against flock", 1 / found["crowd"]["flock"]["ours_against"]["median"], 1.25
    if ratios := checker.ratios(results.get("checker", {})):
        yield "checking a lock against spin, geometric mean", geometric_mean(ratios), 1.0
        yield "the same, at worst", max(ratios), 2.0
    for name, each in results.get("c11", {}).items():
        yield f"{name} under c11, against tso", each["against_tso"]["median"], 20.0
    if found := results.get("takeover"):
        yield "ms to take over after SIGKILL", found["killed_ms"][takeover.OURS]["median"], 10.0
        yield (
            "slowest after SIGSTOP, against frozen_after",
            found["stopped_against_frozen_after"]["most"],
            1.2,
        )
        ours = [each for name, each in found["idle_percent"].items() if name != "filelock"]
        yield "% of a core, idle", max(share for each in ours for share in each.values()), 0.3


def run_parts(options: argparse.Namespace) -> dict[str, Any]:
    rounds = whole("rounds", options.rounds, 2)
    parts = {
        "solo": (lambda: solo.measure(options.sizes, rounds), solo.render),
        "simulator": (lambda: simulator.measure(rounds), simulator.render),
        "work": (lockstep, render_lockstep),
        "agreement": (
            lambda: agreement.measure(rounds=10 * rounds, redis_server=options.redis_server),
            agreement.render,
        ),
        "update": (lambda: update.measure(rounds, options.redis_server), update.render),
        "takeover": (lambda: takeover.measure(2 * rounds), takeover.render),
        "locks": (lambda: locks.measure(rounds), locks.render),
        "overheads": (lambda: overheads.measure(rounds, options.memory), overheads.render),
        "checker": (lambda: checker.measure(min(rounds, 3)), checker.render),
        "c11": (lambda: weak_memory.measure(rounds), weak_memory.render),
    }
    results = {"engine": ENGINE, "python": platform.python_version(), "cores": len(os.sched_getaffinity(0))}
    for name in options.only:
        measure, render = parts[name]
        results[name] = measure()
        render(results[name])
    results["targets"] = [
        {"target": name, "measured": figure, "at_most": most, "met": figure <= most}
        for name, figure, most in targets(results)
    ]
    table(["target", "measured", "at most", "met"], ([*each.values()] for each in results["targets"]))
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--rounds", type=int, default=10, help="timed rounds; agreement takes ten for each")
    parser.add_argument("--sizes", type=int, nargs="+", default=[64, 1024, 4096], help="of a solo decision")
    parser.add_argument("--memory", type=int, nargs="*", default=[64, 1024, 4096], help="4096 needs 2.3 GB")
    parser.add_argument("--redis-server", metavar="PATH", help="default: the one on PATH")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results here")
    options = parser.parse_args()
    try:
        if options.json:
            check_writable(options.json)
        results = run_parts(options)
    except (ValueError, OSError, shmcons.Error) as error:
        parser.exit(2 if isinstance(error, ValueError) else 1, f"{parser.prog}: {error}\n")
    if options.json:
        options.json.write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
