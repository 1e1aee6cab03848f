#!/usr/bin/env python
"""Measure the paper's claims, and redraw the tables of docs/evidence.md and the pictures in docs/img."""

import argparse
import math
import os
import re
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
from claims.stages import observe, toss

import shmcons
from shmcons.lab.sweep import grid, sweep
from shmcons.lab.sweep_table import Row, Table
from shmcons.measures.bounds import bound
from shmcons.report import run_plot
from shmcons.report.canvas import new_figure
from shmcons.report.sweep import medians, plot_lines
from shmcons.report.terminal import cell, progress

DOCS = Path(__file__).resolve().parent.parent / "docs"
SCHEDULES = ("lockstep", "random", "solo", "hold", "balance")
CLAIMS = {
    "coin level filled": ("Cells filled in the emptiest level of the coins", "Lemma 2: nearly all"),
    "0-dominated": ("Coins with 3/4 of their outputs 0", "Lemma 4: a constant share"),
    "1-dominated": ("Coins with 3/4 of their outputs 1", "Lemma 4: a constant share"),
    "coin agreement": (
        "Filled cells of R that side with their coin's majority",
        "Corollary 5: most, for half the coins",
    ),
    "votes filled": ("Cells filled in the emptiest array of votes", "Lemma 9: 90% or more"),
    "garbage": ("Counting inputs that end as garbage", "Lemma 16: few"),
    "inputs counted": ("Counting inputs that hold a vote", "Lemma 17: nearly all"),
    "outputs valid": ("Counting outputs that hold a sum", "Lemma 17: nearly all"),
    "witnesses": ("Outputs that are witnesses", "Lemma 18: 50% or more"),
}


def markdown(headings: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "".join(f"| {' | '.join(map(cell, line))} |\n" for line in lines)


def swept(sizes: Sequence[int], protocol: str, schedule: str, **constants: int) -> list[Row]:
    points = grid(sizes, [protocol], [schedule], range(3), "half", shmcons.Constants(**constants))
    with progress() as show:
        return medians(sweep(points, Table(None), os.cpu_count() or 1, None, show))


def contention(sizes: Sequence[int], pictures: Path) -> dict[str, str]:
    ours, rival = (swept(sizes, name, "lockstep") for name in ("aumann-bender", "conciliator"))
    real, real_rival = (swept(sizes, name, "os") for name in ("aumann-bender", "conciliator"))
    folded = swept(sizes[:-1], "aumann-bender", "lockstep", folded_clock=1)
    figure = new_figure(7, 4)
    axes = figure.subplots()
    plot_lines(axes, [*ours, *rival, *real, *real_rival], "hot_spot", float)
    axes.set_xscale("log", base=2)
    axes.set_xticks(sizes, list(map(str, sizes)))
    axes.set(xlabel="processes", title="The most operations pending on one register")
    axes.legend()
    figure.savefig(pictures / "hot-spot.png")

    def with_bounds(row: Row) -> list[object]:
        procs, work, cost = row["procs"], row["work"], row["contention_cost"]
        per_bound = work / bound("work", procs), cost / bound("contention_cost", procs)
        return [procs, work, per_bound[0], row["hot_spot"], row["hotness"], cost, per_bound[1]]

    def measures(row: Row) -> list[object]:
        return [row[name] for name in ("work", "hot_spot", "hotness", "contention_cost")]

    bounded = ["n", "work", "÷ n log² n", "hot spot", "hotness", "contention cost", "÷ n log³ n"]
    plain = ["work", "hot spot", "hotness", "contention cost"]
    return {
        "theorem": markdown(bounded, map(with_bounds, ours)),
        "rival": markdown(["n", *plain], ([row["procs"], *measures(row)] for row in rival)),
        "real": markdown(
            ["n", *plain, "the conciliator's hot spot"],
            ([a["procs"], *measures(a), b["hot_spot"]] for a, b in zip(real, real_rival, strict=True)),
        ),
        "folded": markdown(
            ["n", "hotness, unfolded", "hotness, folded", "work, folded"],
            ([a["procs"], a["hotness"], b["hotness"], b["work"]] for a, b in zip(ours, folded, strict=False)),
        ),
    }


def stages(procs: int, runs: int, pool: Executor) -> dict[str, str]:
    seen = {name: list(pool.map(partial(observe, procs, name), range(runs))) for name in SCHEDULES}
    shares = (
        [*claim, *(f"{fmean(run[key] for run in seen[name]):.0%}" for name in SCHEDULES)]
        for key, claim in CLAIMS.items()
    )
    unanimous = {name: np.mean([run["unanimous"] for run in seen[name]], axis=0) for name in SCHEDULES}
    last = len(unanimous["solo"]) - 1
    phases = sorted({*range(5), *range(6, last, 2), last})
    return {
        "stages": markdown(["Share of", "The paper", *SCHEDULES], shares),
        "convergence": markdown(
            ["After phase", *phases],
            ([name, *(f"{share[phase]:.0%}" for phase in phases)] for name, share in unanimous.items()),
        ),
    }


def race_coin(sizes: Sequence[int], runs: int, pool: Executor) -> dict[str, str]:
    rows = []
    for procs in sizes:
        row: list[object] = [procs]
        for schedule in "lockstep", "random", "hold":
            sides, works = zip(
                *pool.map(partial(toss, procs, schedule), range(runs), chunksize=8), strict=True
            )
            row.append(f"{sides.count(0) / runs:.0%}, {sides.count(1) / runs:.0%}")
            if schedule == "lockstep":
                work = fmean(works)
        rows.append([*row, round(work), work / procs**2 / math.log2(procs)])
    return {"coin": markdown(["n", "lockstep", "random", "hold", "work in lock-step", "÷ n² log n"], rows)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to try the script")
    parser.add_argument("--out", type=Path, default=DOCS, help="the directory to write to")
    options = parser.parse_args()
    pictures = options.out / "img"
    pictures.mkdir(parents=True, exist_ok=True)
    sizes, procs, runs = ([2, 4], 2, 1) if options.quick else ([16, 64, 256, 1024, 4096], 64, 100)
    with ProcessPoolExecutor() as pool:
        tables = stages(procs, runs, pool) | race_coin(
            [2] if options.quick else [4, 8, 16, 32, 64], 2 * runs, pool
        )
    tables |= contention(sizes, pictures)
    run_plot.draw(shmcons.run(procs=procs, seed=1), pictures / "heat-map.png")
    page = (DOCS / "evidence.md").read_text()
    marked = re.compile(r"(<!-- table: (\w+) -->\n\n)(?:\|.*\n)*")
    (options.out / "evidence.md").write_text(marked.sub(lambda match: match[1] + tables[match[2]], page))


if __name__ == "__main__":
    main()
