"""shmcons doctor: this machine's memory ordering and limits."""

import argparse

from shmcons import linux
from shmcons.cli.options import add_json, add_portable
from shmcons.cli.status import INCOMPLETE, OK, VIOLATION, complain
from shmcons.render.text import print_json
from shmcons.tools.doctor import view as screen
from shmcons.tools.doctor.run import examine


def configure(parser: argparse.ArgumentParser) -> None:
    add_portable(parser)
    add_json(parser)


def execute(options: argparse.Namespace) -> int:
    found = examine(options.portable)
    if options.json:
        print_json({**found, "verdict": screen.verdict(found)})
    else:
        screen.show(found)
    if found["sound"] is False:
        return VIOLATION
    if found["handles_problem"] and linux.IS_LINUX:
        return complain(f"handles do not work here: {found['handles_problem']}", INCOMPLETE)
    if not found["room_for"]:
        return complain("these limits leave no room for 8 processes; free or raise the lowest", INCOMPLETE)
    return OK
