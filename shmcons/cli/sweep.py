"""shmcons sweep: many runs, into a table and plots."""

import argparse
import os
from itertools import chain

from shmcons.arguments import whole
from shmcons.cli import options as flags
from shmcons.cli.status import INCOMPLETE, OK, VIOLATION, complain
from shmcons.lab.plan import PATTERNS
from shmcons.lab.report import REAL
from shmcons.lab.sweep import MAX_RUNS, grid, sweep
from shmcons.lab.sweep_table import Table
from shmcons.protocols.binary.registry import DEFAULT
from shmcons.report import sweep as screen
from shmcons.report.canvas import check_plot, check_writable
from shmcons.report.terminal import progress, say
from shmcons.report.text import print_json


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    for names, kind, default, summary in (
        (("--procs", "--sizes", "-n"), flags.numbers, "8,16,32,64", "sizes"),
        (("--protocol", "--protocols"), flags.names, DEFAULT, "names, or module:Class"),
        (
            ("--schedule", "--schedules"),
            flags.names,
            "lockstep",
            f"simulated ones, or {REAL} for real processes",
        ),
    ):
        add(
            *names,
            type=kind,
            nargs="+",
            default=[kind(default)],
            metavar="LIST",
            help=f"{summary} (default: {default})",
        )
    add("--seeds", type=flags.number, default=3, metavar="COUNT", help="runs of each (default: 3)")
    add("--seed", type=flags.number, default=0, help="the first seed (default: 0)")
    add("--inputs", type=flags.word, choices=PATTERNS, default="half", help="(default: half)")
    flags.add_constants(parser)
    add(
        "--out",
        "-o",
        type=flags.path,
        metavar="FILE",
        help=".csv or .json; the rows that it holds are not rerun",
    )
    add("--plot", type=flags.path, metavar="FILE", help="draw the medians against the paper's bounds")
    cores = len(os.sched_getaffinity(0))
    add("--jobs", type=flags.number, default=cores, help="simulations at once (default: one to a core)")
    add("--dask", type=str.strip, metavar="ADDRESS", help="run on this Dask scheduler's workers")
    flags.add_json(parser)


def execute(options: argparse.Namespace) -> int:
    sizes, protocols, schedules = (
        list(chain(*each)) for each in (options.procs, options.protocol, options.schedule)
    )
    seeds = range(options.seed, options.seed + whole("seeds", options.seeds, 1, MAX_RUNS))
    points = grid(sizes, protocols, schedules, seeds, options.inputs, flags.chosen_constants(options))
    if options.out:
        check_writable(options.out)
    if options.plot:
        check_plot(options.plot)
    with Table(options.out) as table, progress() as show:
        kept = sum(point in table.rows for point in points)
        rows = sweep(points, table, whole("jobs", options.jobs, 1), options.dask, show)
    if options.json:
        print_json({"rows": rows, "kept": kept, "medians": screen.medians(rows)})
    else:
        say(
            f"Medians of {len(rows):,} runs" + (f", {kept:,} of them kept in {options.out}" if kept else ""),
            "bold",
        )
        screen.show(rows)
    if options.plot:
        screen.draw(rows, options.plot)
    for column, status in ("violation", VIOLATION), ("incomplete", INCOMPLETE):
        for row in rows:
            if row[column]:
                where = "{protocol}, {procs} processes, {schedule}, seed {seed}".format_map(row)
                return complain(f"{where}: {row[column]}", status)
    return OK
