"""shmcons inspect: one named block, without taking a seat or creating anything."""

import argparse

from shmcons.arguments import whole
from shmcons.cli.status import OK
from shmcons.cli.survey_view import document, show_block
from shmcons.handles.agreement.plan import KIND
from shmcons.handles.agreement.state import progress
from shmcons.handles.survey import describe, find
from shmcons.render.text import print_json


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="as 'shmcons ls' shows it")
    parser.add_argument("--slot", type=int, default=0, help="whose progress to show (default: 0)")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def execute(options: argparse.Namespace) -> int:
    block = find(options.name)
    found = describe(block)
    if found["kind"] == KIND:
        found["progress"] = progress(block, whole("slot", options.slot, 0, found["settings"]["slots"] - 1))
    if options.json:
        print_json(document(found))
    else:
        show_block(found, options.slot)
    return OK
