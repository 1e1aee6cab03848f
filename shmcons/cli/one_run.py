"""What `run` and `simulate` have in common: most flags, and what becomes of the report."""

import argparse
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from shmcons.cli import options as flags
from shmcons.cli.status import INCOMPLETE, OK, VIOLATION, complain, despite
from shmcons.errors import Error
from shmcons.files import check_writable
from shmcons.render.canvas import check_plot
from shmcons.render.terminal import progress
from shmcons.render.text import print_json
from shmcons.runs import view as screen
from shmcons.runs.inputs import DEFAULT_PROCS, INPUTS_HELP
from shmcons.runs.report import Report


def configure(parser: argparse.ArgumentParser) -> Any:
    """Returns the group of the fault flags."""
    add = parser.add_argument
    add("--procs", "-n", type=flags.number, metavar="N", help=f"1 to 4096 (default: {DEFAULT_PROCS})")
    add("--inputs", nargs="+", default=["half"], metavar="LIST", help=f"{INPUTS_HELP} (default: half)")
    add("--seed", type=flags.number, help="fixes the inputs, coins and faults (default: a fresh one)")
    flags.add_protocol(parser)
    flags.add_constants(parser)
    add("--no-trace", dest="trace", action="store_false", help="quicker, and measures work alone")
    add("--plot", type=flags.path, metavar="FILE", help="draw a heat map and a timeline")
    add(
        "--html", type=flags.path, metavar="FILE", help="write a page that steps through the run, or plays it"
    )
    flags.add_json(parser)
    faults = parser.add_argument_group("faults", "Victims are distinct, and at least one process is spared.")
    faults.add_argument("--kill", type=flags.number, default=0, metavar="K", help="kill this many")
    restart = "kill this many, and give each seat to a successor"
    faults.add_argument("--restart", type=flags.number, default=0, metavar="R", help=restart)
    return faults


def execute(options: argparse.Namespace, driver: Callable[..., Report], *own_flags: str) -> int:
    if options.plot:
        if not options.trace:
            raise ValueError("--plot draws the trace; leave out --no-trace")
        check_plot(options.plot)
    if options.html:
        if not options.trace:
            raise ValueError("--html shows the trace; leave out --no-trace")
        check_writable(options.html)
    passed = ("procs", "seed", "protocol", "trace", "kill", "restart", *own_flags)
    arguments = {flag: getattr(options, flag) for flag in passed}
    constants = flags.chosen_constants(options)
    try:
        with progress() as show:
            report = driver(" ".join(options.inputs), constants=constants, progress=show, **arguments)
    except Error as error:
        if error.report is None:
            raise
        report = error.report
    if options.json:
        print_json(report.to_dict())
    else:
        screen.show(report)
    with despite(report.violation), ExitStack() as files:  # each is tried, whatever becomes of the other
        for path, write in (options.plot, report.plot), (options.html, report.to_html):
            if path and report.accesses is not None:
                files.callback(write, path)
    if report.violation:
        return complain(report.violation, VIOLATION)
    return complain(report.incomplete, INCOMPLETE) if report.incomplete else OK
