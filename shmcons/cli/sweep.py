"""shmcons sweep: many runs, into a table and plots."""

import argparse
from itertools import chain

from shmcons.cli import machine_flags
from shmcons.cli import options as flags
from shmcons.cli.status import INCOMPLETE, OK, VIOLATION, complain, despite
from shmcons.protocols.binary.registry import DEFAULT
from shmcons.render.canvas import check_plot
from shmcons.render.terminal import progress, say
from shmcons.render.text import print_json
from shmcons.runs.facts import REAL
from shmcons.runs.inputs import PATTERNS
from shmcons.sim.registry import schedule_texts
from shmcons.tools.sweep import view as screen
from shmcons.tools.sweep.run import SIZES, sweep

_LISTS = ("procs", "protocol", "schedule", "machine")
_PASSED = ("seeds", "seed", "inputs", "out", "jobs", "dask", "portable", *machine_flags.NAMES)


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    for names, kind, default, summary in (
        (("--procs", "--sizes", "-n"), flags.numbers, ",".join(map(str, SIZES)), "sizes"),
        (("--protocol", "--protocols"), flags.names, DEFAULT, "names, or module:Class"),
    ):
        add(
            *names,
            type=kind,
            nargs="+",
            default=[kind(default)],
            metavar="LIST",
            help=f"{summary} (default: {default})",
        )
    schedules = f"simulated ones, or {REAL} for real processes (default: lockstep, without a machine)"
    add("--schedule", "--schedules", type=schedule_texts, nargs="+", metavar="LIST", help=schedules)
    machine_flags.add(parser, "--machines", type=schedule_texts, nargs="+", metavar="LIST")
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
    add("--jobs", type=flags.number, help="simulations at once (default: one to a core)")
    add("--dask", type=str.strip, metavar="ADDRESS", help="run on this Dask scheduler's workers")
    flags.add_portable(parser)
    flags.add_json(parser)


def execute(options: argparse.Namespace) -> int:
    if options.plot:
        check_plot(options.plot)
    passed = {flag: getattr(options, flag) for flag in _PASSED}
    passed |= {flag: list(chain(*lists)) for flag in _LISTS if (lists := getattr(options, flag))}
    constants = flags.chosen_constants(options)
    with progress() as show:
        found = sweep(constants=constants, progress=show, **passed)
    rows, kept = found.rows, found.kept
    if options.json:
        print_json(found.to_dict())
    else:
        say(
            f"Medians of {len(rows):,} runs" + (f", {kept:,} of them kept in {options.out}" if kept else ""),
            "bold",
        )
        screen.show(rows)
    if options.plot:
        with despite(next(filter(None, (row["violation"] for row in rows)), None)):
            found.plot(options.plot)
    for column, status in ("violation", VIOLATION), ("incomplete", INCOMPLETE):
        for row in rows:
            if row[column]:
                where = "{protocol}, {procs} processes, {schedule}, seed {seed}".format_map(row)
                return complain(f"{where}: {row[column]}", status)
    return OK
