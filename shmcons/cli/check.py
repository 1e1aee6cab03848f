"""shmcons check: every interleaving of the critical parts, or of a user's own protocol."""

import argparse

from shmcons.checker.exploration import DEFAULT_LIMITS, checked_limits
from shmcons.cli import status
from shmcons.cli.options import add_json, name, number
from shmcons.lab.check import HOLDS, INCOMPLETE, VIOLATED, overall, run_checks
from shmcons.lab.checks.catalogue import PARTS, choose_checks
from shmcons.registers.memory_model import MEMORY_MODELS
from shmcons.report import check as report
from shmcons.report.terminal import progress
from shmcons.report.text import print_json

_BUILT_IN_STATES = 10_000_000  # these searches are known to end
_STATUSES = {HOLDS: status.OK, VIOLATED: status.VIOLATION, INCOMPLETE: status.INCOMPLETE}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"only these: {', '.join(PARTS)}")
    add("--quick", action="store_true", help="only the small searches, which take seconds")
    add(
        "--protocol",
        type=name,
        metavar="NAME",
        help="a built-in protocol's parts, or your own as module:Class",
    )
    add("--procs", "-n", type=int, help="only this many processes (default: 2 and 3)")
    add("--memory", type=str.lower, choices=MEMORY_MODELS, help="only this memory model (default: both)")
    add("--restarts", type=int, help="for your own protocol: kills followed by a successor (default: 0)")
    add(
        "--max-states",
        type=number,
        help=f"per search (default: {_BUILT_IN_STATES:,}; for your own protocol {DEFAULT_LIMITS.states:,})",
    )
    add("--max-steps", type=number, default=DEFAULT_LIMITS.steps, help="per call (default: %(default)s)")
    add_json(parser)


def execute(options: argparse.Namespace) -> int:
    checks = choose_checks(options.parts, options.protocol, options.procs, options.restarts, options.quick)
    states = options.max_states
    if states is None:
        states = _BUILT_IN_STATES if checks[0].part in PARTS else DEFAULT_LIMITS.states
    memories = [options.memory] if options.memory else MEMORY_MODELS
    with progress() as show:
        results = list(run_checks(checks, memories, checked_limits(states, options.max_steps), show))
    if options.json:
        print_json(report.document(results))
    else:
        report.show(results)
    return _STATUSES[overall(results)]
