"""shmcons ls: this user's blocks."""

import argparse

from shmcons.cli.status import OK, complain
from shmcons.cli.survey_view import document, show_list
from shmcons.handles.survey import count_unlisted, survey
from shmcons.render.text import print_json


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--prefix", default="", metavar="TEXT", help="only the names that start with this")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def execute(options: argparse.Namespace) -> int:
    (blocks, problems), unlisted = survey(options.prefix), count_unlisted()
    if options.json:
        print_json({"blocks": [document(block) for block in blocks], "problems": problems, **unlisted})
        return OK
    show_list(blocks, unlisted)
    for problem in problems:
        complain(problem, OK)
    return OK
