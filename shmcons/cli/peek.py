"""shmcons peek: read a decision without proposing, and without creating anything."""

import argparse

from shmcons.cli.status import INCOMPLETE, OK, complain
from shmcons.cli.value_view import print_value, value_fields
from shmcons.handles.agreement.handle import Agreement
from shmcons.render.text import print_json


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("--slot", type=int, default=0, help="which of the name's decisions (default: 0)")
    parser.add_argument("--json", action="store_true", help="print the value in a JSON object")


def execute(options: argparse.Namespace) -> int:
    with Agreement(options.name, create=False) as agreement:
        decision = agreement.peek(options.slot)
    if decision is None:
        return complain(f"slot {options.slot} of {options.name!r} has no decision yet", INCOMPLETE)
    if options.json:
        print_json(value_fields(decision.value))
    else:
        print_value(decision.value)
    return OK
