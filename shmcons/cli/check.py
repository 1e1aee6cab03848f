"""shmcons check: every interleaving of a user's algorithm, or of the built-in protocols' critical parts."""

import argparse

from shmcons.checker.liveness import PROPERTIES
from shmcons.checker.models import MODELS
from shmcons.checker.system import DEFAULT_LIMITS
from shmcons.checker.verdict import HOLDS, INCOMPLETE, VIOLATED
from shmcons.cli import status
from shmcons.cli.options import add_json, name, number, path, seconds
from shmcons.files import check_writable, replacing
from shmcons.render.terminal import progress
from shmcons.render.text import print_json
from shmcons.tools.check import view as report
from shmcons.tools.check.choice import choose_checks
from shmcons.tools.check.result import overall
from shmcons.tools.check.run import BUILT_IN_STATES, run_checks

_STATUSES = {HOLDS: status.OK, VIOLATED: status.VIOLATION, INCOMPLETE: status.INCOMPLETE}


class _PartNames:
    """Only the help needs them, and to list them is to import every protocol."""

    def __str__(self) -> str:
        from shmcons.harnesses.catalogue import PARTS

        return ", ".join(PARTS)


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    parts = add("parts", nargs="*", metavar="PART")
    vars(parts).update(help="only these: %(names)s", names=_PartNames())  # from 3.14, `add` expands the help
    add("--quick", action="store_true", help="only the small searches, which take seconds")
    add(
        "--protocol",
        type=name,
        metavar="NAME",
        help="a built-in protocol's parts, or your own as module:Class",
    )
    add("--procs", "-n", type=int, help="only this many processes (default: 2 and 3; for an Algorithm, 2)")
    add("--memory", type=str.lower, choices=MODELS, help="only this memory model (default: sc and tso)")
    add("--kills", type=int, default=0, help="up to this many are killed, each at any step (default: 0)")
    add(
        "--forever",
        action="store_true",
        help="each process starts again when it returns, and must not starve",
    )
    add("--require", type=name, choices=PROPERTIES, help="a progress property, as each process repeats")
    add("--fences", action="store_true", help="find the fewest lines after which fences make it hold")
    add("--restarts", type=int, help="for your own protocol: kills followed by a successor (default: 0)")
    add(
        "--max-states",
        type=number,
        help=f"per search (default: {BUILT_IN_STATES:,}; for your own protocol {DEFAULT_LIMITS.states:,})",
    )
    add("--max-steps", type=number, default=DEFAULT_LIMITS.steps, help="per call (default: %(default)s)")
    add("--timeout", type=seconds, metavar="SECONDS", help="for all the searches together (default: none)")
    add("--save", type=path, metavar="FILE", help="keep the counterexample, for 'shmcons replay'")
    add("--html", type=path, metavar="FILE", help="write a page that steps through the counterexample")
    add_json(parser)


def execute(options: argparse.Namespace) -> int:
    checks = choose_checks(
        options.parts, options.protocol, options.procs, options.kills, options.restarts, options.quick
    )
    memories = [options.memory] if options.memory else ["sc", "tso"]
    for file in filter(None, (options.save, options.html)):
        check_writable(file)
    asked = ("forever", "require", "fences", "max_states", "max_steps", "timeout")
    with progress() as show:
        results = run_checks(checks, memories, **{key: getattr(options, key) for key in asked}, progress=show)
    if options.json:
        print_json(report.document(results))
    else:
        report.show(results)
    if options.save and (counterexample := results[-1].counterexample) is not None:
        with status.despite(results[-1].reason):
            counterexample.save(options.save)
    if options.html:
        with (
            status.despite(results[-1].reason if results[-1].broken else None),
            replacing(options.html) as page,
        ):
            page.write(report.of_checks(results).html().encode())
    return _STATUSES[overall(results)]
