"""shmcons ls: this user's blocks."""

import argparse

from shmcons.cli.status import OK, complain
from shmcons.cli.survey_view import document, show_list
from shmcons.handles.survey import survey
from shmcons.render.text import print_json


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def execute(options: argparse.Namespace) -> int:
    blocks, problems = survey()
    if options.json:
        print_json({"blocks": [document(block) for block in blocks], "problems": problems})
        return OK
    show_list(blocks)
    for problem in problems:
        complain(problem, OK)
    return OK
