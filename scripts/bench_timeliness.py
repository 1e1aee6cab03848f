#!/usr/bin/env python
"""Time a monitor's failover and rejoin, or soak it and count changes of leader and its share of a core.

scripts/bench_timeliness.py failover --trials 30 --hogs 4
scripts/bench_timeliness.py soak --seconds 600 --hogs 4
"""

import argparse
import json
import os
import random
import statistics
from typing import Any

from shmcons.live.lifetime import end_children, fork_hog
from shmcons.protocols.timeliness.settings import monitor_settings
from shmcons.tools.timeliness.run import Fault, observe


def failover(settings: dict[str, Any], options: argparse.Namespace) -> dict[str, Any]:
    """Each trial stops the leader, resumes it, kills the new leader and restarts it."""
    pause = 3 * (options.delta + 3 * options.period) * (3 if options.lazy else 1)
    phases = random.Random(options.seed)  # so that faults fall anywhere between two beats
    cycle = [("stop", "leader"), ("resume", "all"), ("kill", "leader"), ("restart", "all")]
    script = [
        Fault(pause * (index + 1) + phases.uniform(0, options.period), action, who)
        for index, (action, who) in enumerate(cycle * options.trials)
    ]
    faults = observe(settings, pause * (len(script) + 1), script).faults
    results: dict[str, Any] = {}
    for action, _ in cycle:
        mine = [fault for fault in faults if fault.action == action]
        if action in ("stop", "kill"):
            results[f"{action}_to_new_leader"] = spread([fault.failover for fault in mine])
        else:
            results[f"{action}_leader_changes"] = sum(fault.new_leader != fault.old_leader for fault in mine)
        results[f"{action}_to_exact_live_set"] = spread([fault.live_settled for fault in mine])
    return results


def soak(settings: dict[str, Any], options: argparse.Namespace) -> dict[str, Any]:
    outcome = observe(settings, options.seconds)
    shares = list(outcome.cpu_share.values())
    return {
        "seconds": options.seconds,
        "leader_changes": outcome.leader_changes,
        "changes_of_any_view": len(outcome.sightings) - options.procs,
        "percent_of_a_core": {
            "mean": round(100 * statistics.mean(shares), 2),
            "max": round(100 * max(shares), 2),
        },
    }


def spread(seconds: list[float | None]) -> dict[str, Any]:
    reached = [round(1000 * value, 1) for value in seconds if value is not None]
    return {
        "trials": len(seconds),
        "unsettled": len(seconds) - len(reached),
        "min_ms": min(reached, default=None),
        "median_ms": round(statistics.median(reached), 1) if reached else None,
        "max_ms": max(reached, default=None),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("benchmark", choices=["failover", "soak"])
    parser.add_argument("--procs", type=int, default=8)
    parser.add_argument("--delta", type=float, default=0.1)
    parser.add_argument("--period", type=float, default=0.02)
    parser.add_argument("--lazy", action="store_true")
    parser.add_argument("--hogs", type=int, default=0, help="processes that spin meanwhile")
    parser.add_argument("--trials", type=int, default=30, help="of a failover")
    parser.add_argument("--seconds", type=float, default=600, help="of a soak")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()

    hogs = [fork_hog() for _ in range(options.hogs)]
    try:
        settings = monitor_settings(options.procs, options.delta, options.period, lazy=options.lazy)
        results = (failover if options.benchmark == "failover" else soak)(settings, options)
    except ValueError as error:
        parser.error(str(error))
    finally:
        end_children(hogs)
    results = {"procs": options.procs, "hogs": options.hogs, "load_average": os.getloadavg()[0], **results}
    print(json.dumps(results) if options.json else "\n".join(f"{k:28}{v}" for k, v in results.items()))


if __name__ == "__main__":
    main()
