"""shmcons odds: the exact probability that an algorithm's `holds` is true."""

import argparse

from shmcons.checker.system import DEFAULT_LIMITS
from shmcons.cli import options as flags
from shmcons.cli.status import INCOMPLETE, OK, complain
from shmcons.render.terminal import progress
from shmcons.render.text import print_json
from shmcons.tools.odds.run import ADVERSARIES, odds
from shmcons.tools.odds.view import show


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--protocol", type=flags.name, required=True, metavar="MODULE:CLASS", help="its `holds` is the event")
    add("--procs", "-n", type=flags.number, metavar="N", help="1 to 16 (default: 2)")
    add("--adversary", type=flags.name, choices=ADVERSARIES, default="strong", help="(default: strong)")
    add("--inputs", default="half", metavar="BITS", help="for consensus on a bit (default: half)")
    add("--max-states", type=flags.number, default=DEFAULT_LIMITS.states, help="(default: %(default)s)")
    add(
        "--max-steps", type=flags.number, default=DEFAULT_LIMITS.steps, help="per call (default: %(default)s)"
    )
    add("--timeout", type=flags.seconds, metavar="SECONDS", help="for the search (default: none)")
    flags.add_json(parser)


def execute(options: argparse.Namespace) -> int:
    asked = ("adversary", "inputs", "max_states", "max_steps", "timeout")
    passed = {flag: getattr(options, flag) for flag in asked}
    with progress() as bar:
        found = odds(options.protocol, options.procs, progress=bar, **passed)
    if options.json:
        print_json(found.to_dict())
    elif found.reason is None:
        show(found)
    return OK if found.reason is None else complain(f"incomplete: {found.reason}", INCOMPLETE)
