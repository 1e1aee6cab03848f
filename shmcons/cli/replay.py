"""shmcons replay: the steps of a saved simulation or counterexample."""

import argparse

from shmcons.arguments import whole
from shmcons.cli.options import numbers, path, span
from shmcons.cli.status import OK
from shmcons.render.listing import Step, log
from shmcons.render.recording import replay
from shmcons.render.text import reader_has_left


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", type=path, metavar="FILE", help="as written by --save; /dev/stdin reads a pipe"
    )
    parser.add_argument("--html", type=path, metavar="FILE", help="write a page in place of the list")
    add = parser.add_argument_group("filters").add_argument
    add("--seat", type=numbers, metavar="LIST", help="only these seats, as in 0,2-3")
    add("--region", action="append", metavar="NAME", help="only accesses to this region; may be repeated")
    add("--step", "--steps", type=span, metavar="FROM-TO", help="only these steps, as in 100-200, 100- or 7")


def execute(options: argparse.Namespace) -> int:
    recording = replay(options.file)
    if options.html:
        if options.seat or options.region or options.step is not None:
            raise ValueError("--html shows the whole run; leave out --seat, --region and --step")
        if options.html.exists() and options.html.samefile(options.file):
            raise ValueError(f"--html would overwrite the replay file {options.file}; choose another name")
        recording.to_html(options.html)
        return OK
    if options.step is not None and not options.step:
        raise ValueError(f"--step {options.step.start}-{options.step.stop - 1} ends before it starts")
    seats = {whole("a seat", seat, 0, recording.about["procs"] - 1) for seat in options.seat or ()}
    known = {region.name: region for region in recording.regions}
    names = [
        name.strip()
        for each in options.region or ()
        for name in ([each] if each in known else each.split(","))
    ]
    if unknown := [name for name in names if name not in known]:
        raise ValueError(f"there is no region {unknown[0]!r}; choose from {', '.join(known)}")
    prefixes = tuple(f"{name}[" for name in names)

    def wanted(number: int, step: Step) -> bool:
        return (
            (not seats or step["seat"] in seats)
            and (not names or (step["register"] is not None and f"{step['register']}[".startswith(prefixes)))
            and (options.step is None or number in options.step)
        )

    for line in log(recording, wanted):
        print(line)
        if reader_has_left():
            break
    return OK
