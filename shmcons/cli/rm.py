"""shmcons rm: take names away. Processes that have the blocks open are not disturbed."""

import argparse

from shmcons.blocks.named import open_named
from shmcons.cli.status import BAD_INPUT, OK, complain
from shmcons.errors import BlockError, MissingBlockError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", metavar="NAME", nargs="+", help="of an agreement or a monitor")
    parser.add_argument("--force", "-f", action="store_true", help="say nothing of a name that has no block")


def execute(options: argparse.Namespace) -> int:
    status = OK
    for name in options.names:
        try:
            open_named(name).remove()
        except (BlockError, ValueError) as error:
            if not (options.force and isinstance(error, MissingBlockError)):
                status = complain(error, BAD_INPUT)
    return status
