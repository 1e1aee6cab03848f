"""shmcons rm: take names away. Processes that have the blocks open are not disturbed."""

import argparse

from shmcons.cli.status import BAD_INPUT, OK, complain
from shmcons.errors import BlockError, MissingBlockError
from shmcons.handles.survey import remove


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", metavar="NAME", nargs="+", help="as 'shmcons ls' shows it")
    parser.add_argument("--force", "-f", action="store_true", help="say nothing of a name that has no block")


def execute(options: argparse.Namespace) -> int:
    status = OK
    for name in options.names:
        try:
            if warning := remove(name):
                complain(f"warning: {warning}", OK)
        except (BlockError, ValueError) as error:
            if not (options.force and isinstance(error, MissingBlockError)):
                status = complain(error, BAD_INPUT)
    return status
