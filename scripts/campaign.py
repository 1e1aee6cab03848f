#!/usr/bin/env python
"""The long campaigns behind the docs. Each prints JSON, and exits 1 on a failure."""

import argparse
import json
import os
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from random import Random
from typing import Any

from claims.fallbacks import reach_the_race

import shmcons
from shmcons.protocols.binary.registry import BUILT_IN, DEFAULT
from shmcons.runs.facts import is_mixed
from shmcons.sim.registry import SCHEDULES, VALUE_OBLIVIOUS, schedule_text
from shmcons.tools.stress.mix import draw_constants, draw_faults, draw_inputs


def simulate_mixes(only: str | None, seeds: range) -> Counter[str]:
    counts: Counter[str] = Counter()
    for seed in seeds:
        random = Random(f"mix {seed}")
        procs = random.choice([2, 2, 2, 3, 3, 3, 4, 4, 5, 8])
        protocol = only or (DEFAULT if random.random() < 0.5 else random.choice(list(BUILT_IN)[1:]))
        mix = {
            "inputs": draw_inputs(random, protocol, procs),
            "schedule": random.choice(list(SCHEDULES)),
            "memory": random.choice(["sc", "tso"]),
            "constants": draw_constants(random, protocol, procs, starved_share=0.998),
            **draw_faults(random, procs, ("kill", "restart")),
        }
        counts.update(["runs", protocol])
        try:
            report = shmcons.simulate(procs=procs, protocol=protocol, seed=seed, trace=False, **mix)
        except shmcons.Error as error:
            print(f"seed {seed}, {procs} processes, {protocol}, {mix}: {error}", file=sys.stderr)
            counts["failures"] += 1
            continue
        counts[f"decided_{report.value if report.value <= 1 else 'another value'}"] += 1
        counts["fallback_runs"] += report.fallbacks > 0
        counts["mixed_runs"] += is_mixed(report)
        counts.update(f"{each['fault']}s" for each in report.attempts if each["fault"])
    return counts


def simulated(options: argparse.Namespace) -> dict[str, Any]:
    """Small sizes under every schedule, with faults and starved constants."""
    seeds = range(options.seed, options.seed + (options.runs or 1_000_000))
    counts = Counter(failures=0)
    with ProcessPoolExecutor(options.jobs) as pool:
        batches = [seeds[at : at + 5000] for at in range(0, len(seeds), 5000)]
        for part in pool.map(partial(simulate_mixes, options.protocol), batches):
            counts.update(part)
            print(f"{counts['runs']:,} runs, {counts['failures']} failures", file=sys.stderr)
    return dict(counts)


def alternate(options: argparse.Namespace) -> dict[str, Any]:
    """How many runs leave the main path at the default constants, under each value-oblivious schedule."""
    seeds = range(options.seed, options.seed + (options.runs or 1000))
    protocol, reached = options.protocol or DEFAULT, {}
    with ProcessPoolExecutor(options.jobs) as pool:
        for schedule in options.schedules or VALUE_OBLIVIOUS:
            reached[schedule] = reach_the_race(pool, protocol, options.procs, schedule, seeds)
            print(f"{schedule}: {reached[schedule]} of {len(seeds):,}", file=sys.stderr)
    return {
        "protocol": protocol,
        "procs": options.procs,
        "runs_each": len(seeds),
        "reached_alternate": reached,
    }


def faulted(options: argparse.Namespace) -> dict[str, Any]:
    """Real processes, until this many runs have each been struck by a fault."""
    wanted, seed = options.runs or 100_000, options.seed
    counts, sizes = Counter(failures=0), Counter[int]()
    while counts["faulted_runs"] < wanted and not counts["failures"]:
        report = shmcons.stress(runs=min(2000, wanted), seed=seed, protocol=options.protocol or DEFAULT)
        if report.interrupted:
            raise KeyboardInterrupt
        seed += report.runs
        counts.update({key: value for key, value in report.to_dict().items() if key in _SUMMED})
        counts.update({f"decided_{bit}": count for bit, count in report.decided.items()})
        counts.update(named_runs=report.named["runs"], failures=bool(report.failure))
        sizes.update({int(size): count for size, count in report.sizes.items()})
        print(report.failure or f"{counts['faulted_runs']:,} faulted runs", file=sys.stderr)
    above = {f"runs_above_{size}": sum(sizes[each] for each in sizes if each > size) for size in (16, 64)}
    return {**counts, "smallest": min(sizes), "largest": max(sizes), **above}


_SUMMED = ("runs", "faulted_runs", "kills", "stops", "restarts", "fallback_runs", "mixed_runs")
CAMPAIGNS = {"simulated": simulated, "alternate": alternate, "faulted": faulted}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("campaign", choices=CAMPAIGNS)
    parser.add_argument("--runs", type=int, help="default: 1,000,000; 1,000 a schedule; 100,000")
    parser.add_argument("--protocol", choices=BUILT_IN, help=f"default: all for simulated, else {DEFAULT}")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="cores for simulations")
    parser.add_argument("--procs", type=int, default=64, help="for alternate")
    parser.add_argument("--schedules", nargs="+", type=schedule_text, help="for alternate")
    options, began = parser.parse_args(), time.monotonic()
    result = CAMPAIGNS[options.campaign](options)
    print(json.dumps({**result, "seconds": round(time.monotonic() - began)}, indent=1))
    return bool(result.get("failures"))


if __name__ == "__main__":
    sys.exit(main())
