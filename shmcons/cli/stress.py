"""shmcons stress: run after run under contention and faults."""

import argparse

from shmcons.cli.options import add_json, add_portable, add_protocol, number, seconds
from shmcons.cli.status import INCOMPLETE, INTERRUPTED, OK, VIOLATION, complain
from shmcons.render.terminal import progress
from shmcons.render.text import print_json
from shmcons.runs.inputs import INPUTS_HELP
from shmcons.tools.stress import view as screen
from shmcons.tools.stress.run import DEFAULT_SECONDS, stress


def configure(parser: argparse.ArgumentParser) -> None:
    add, length = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    add("--procs", "-n", type=number, metavar="N", help="in every run (default: each draws from 2 to 256)")
    length("--runs", type=number, metavar="R", help="how many runs")
    length("--seconds", type=seconds, metavar="S", help=f"or for how long (default: {DEFAULT_SECONDS})")
    add("--seed", type=number, help="of the first run; each next run's is one more (default: a fresh one)")
    add_protocol(parser)
    add("--inputs", nargs="+", metavar="LIST", help=f"{INPUTS_HELP} (default: each run draws its own)")
    add("--timeout", type=seconds, metavar="SECONDS", help="a longer run has hung (default: 60 + N/10)")
    add("--timeliness", action="store_true", help="also report how adversarial the scheduler was")
    add_portable(parser)
    add_json(parser)


def execute(options: argparse.Namespace) -> int:
    passed = ("procs", "runs", "seconds", "seed", "protocol", "timeout", "timeliness", "portable")
    with progress() as show:
        inputs = options.inputs and " ".join(options.inputs)
        report = stress(progress=show, inputs=inputs, **{flag: getattr(options, flag) for flag in passed})
    if options.json:
        print_json(report.to_dict())
    else:
        screen.show(report)
    if report.failure:
        return complain(report.failure, VIOLATION if report.violations else INCOMPLETE)
    return INTERRUPTED if report.interrupted else OK
