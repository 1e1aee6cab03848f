"""shmcons attack: search for the schedule that hurts a protocol most."""

import argparse
from itertools import chain

from shmcons.cli import options as flags
from shmcons.cli.status import INCOMPLETE, OK, VIOLATION, complain, despite
from shmcons.files import check_writable
from shmcons.render.terminal import progress
from shmcons.render.text import print_json
from shmcons.runs.inputs import DEFAULT_PROCS, INPUTS_HELP
from shmcons.sim.memory import CAPACITIES
from shmcons.sim.registry import schedule_texts
from shmcons.tools.attack import view as screen
from shmcons.tools.attack.search import DEFAULT_SECONDS, MEASURES, attack


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    flags.add_protocol(parser)
    add("--procs", "-n", type=flags.number, metavar="N", help=f"1 to 4096 (default: {DEFAULT_PROCS})")
    add("--maximise", "--maximize", type=_measure, choices=MEASURES, default=MEASURES[0])
    add("--seconds", type=flags.seconds, metavar="S", help=f"how long to search (default: {DEFAULT_SECONDS})")
    add("--runs", type=flags.number, help="search for this many runs instead; a seed then repeats exactly")
    add("--seed", type=flags.number, help="fixes the order of the search (default: a fresh one)")
    add("--schedule", type=schedule_texts, nargs="+", default=[], metavar="LIST", help="try these first")
    add("--inputs", nargs="+", metavar="LIST", help=f"{INPUTS_HELP} (default: half)")
    add("--memory", type=flags.word, choices=CAPACITIES, help="tso adds store buffers (default: sc)")
    flags.add_constants(parser)
    add("--save", type=flags.path, metavar="FILE", help="keep the worst run, for 'shmcons replay'")
    add("--html", type=flags.path, metavar="FILE", help="write a page that plays the worst run")
    flags.add_json(parser)


def execute(options: argparse.Namespace) -> int:
    if options.html:
        check_writable(options.html)
    passed = ("protocol", "procs", "maximise", "seconds", "runs", "seed", "memory", "save")
    with progress() as show:
        finding = attack(
            **{flag: getattr(options, flag) for flag in passed},
            schedules=chain(*options.schedule),
            inputs=options.inputs and " ".join(options.inputs),
            constants=flags.chosen_constants(options),
            progress=show,
        )
    if options.json:
        print_json(finding.to_dict())
    else:
        screen.show(finding)
    if options.html:
        with despite(finding.violation):
            finding.to_html(options.html)
    if finding.violation:
        return complain(finding.violation, VIOLATION)
    return complain(finding.incomplete, INCOMPLETE) if finding.incomplete else OK


def _measure(text: str) -> str:
    return flags.word(text).replace("-", "_").replace(" ", "_")
