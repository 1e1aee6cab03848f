#!/usr/bin/env python
"""Measure the claims, and redraw the tables of docs/evidence.md and the pictures in docs/img."""

import argparse
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from claims import contests, costs, fallbacks, odds, race, stages, times, tournament, two_cores, worst
from claims.page import Study, with_tables

DOCS = Path(__file__).resolve().parent.parent / "docs"
PARTS = {
    "worst": worst.measure,
    "time": times.protocols,
    "locks": times.locks,
    "cores": two_cores.measure,
    "costs": costs.simulated,
    "tolerance": fallbacks.tolerance,
    "fallbacks": fallbacks.under_attack,
    "margin": fallbacks.margin,
    "rounds": fallbacks.failed_rounds,
    "tournament": tournament.under_attack,
    "contests": contests.measure,
    "stages": stages.measure,
    "coin": race.coin,
    "odds": odds.measure,
    "real": costs.real,
    "real-tournament": tournament.on_real_processes,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only", nargs="+", choices=PARTS, default=PARTS, help="leave the other tables alone"
    )
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="cores for simulations")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to try the script")
    parser.add_argument("--out", type=Path, default=DOCS, help="the directory to write to")
    options, tables = parser.parse_args(), {}
    pictures = options.out / "img"
    pictures.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor(options.jobs) as pool:
        for part in options.only:
            print(f"measuring: {part}", file=sys.stderr)
            tables |= PARTS[part](Study(pool, options.jobs, pictures, options.quick))
            (options.out / "evidence.md").write_text(with_tables((DOCS / "evidence.md").read_text(), tables))


if __name__ == "__main__":
    main()
