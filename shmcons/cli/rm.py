"""shmcons rm: take names away. Processes that have the blocks open are not disturbed."""

import argparse

from shmcons.blocks.named import current_namespace
from shmcons.cli.status import BAD_INPUT, INCOMPLETE, OK, complain
from shmcons.errors import BlockError, MissingBlockError, SeatError
from shmcons.handles.names import names
from shmcons.handles.survey import remove


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("names", metavar="NAME", nargs="*", help="as 'shmcons ls' shows it")
    add("--prefix", metavar="TEXT", help="also remove every name that starts with this")
    add("--if-idle", action="store_true", help="leave a name that is in use; a missing one is no error")
    add("--force", "-f", action="store_true", help="say nothing of a name that has no block, or is not idle")


def execute(options: argparse.Namespace) -> int:
    if not options.names and options.prefix is None:
        raise ValueError("give a NAME to remove, or --prefix")
    if options.prefix == "" and not current_namespace():  # as from an unset variable
        raise ValueError("an empty --prefix would remove all your names; only a SHMCONS_NAMESPACE allows it")
    status, matches = OK, [] if options.prefix is None else names(options.prefix)
    for name in [*options.names, *(each for each in matches if each not in options.names)]:
        try:
            if warning := remove(name, options.if_idle):
                complain(f"warning: {warning}", OK)
        except MissingBlockError as error:
            if name in options.names and not options.force:  # a match may have gone by itself
                status = complain(error, BAD_INPUT)
        except SeatError as error:
            if not options.force:
                status = complain(error, status or INCOMPLETE)
        except (BlockError, ValueError) as error:
            status = complain(error, BAD_INPUT)
    return status
