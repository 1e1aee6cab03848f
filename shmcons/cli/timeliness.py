"""shmcons timeliness: real monitors under a script of faults."""

import argparse
from functools import partial

from shmcons.cli import options as flags
from shmcons.cli.status import OK
from shmcons.protocols.timeliness.graphs import FAMILIES
from shmcons.protocols.timeliness.settings import monitor_settings
from shmcons.render.canvas import check_plot
from shmcons.render.text import print_json
from shmcons.tools.timeliness import view as report
from shmcons.tools.timeliness.plot import draw
from shmcons.tools.timeliness.run import Fault, Who, observe

_SIGNALS = {
    "kill": "SIGKILL a process, as in leader@1",
    "stop": "SIGSTOP a process, as in 3@0.5",
    "resume": "SIGCONT a stopped process, as in all@2",
    "restart": "start a new process on a killed one's seat",
}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--procs", "-n", type=int, default=8, help="processes, at most 64 (default: 8)")
    add(
        "--delta",
        type=flags.seconds,
        default=0.1,
        help="δ: how late a link may be, in seconds (default: 0.1)",
    )
    add("--period", type=flags.seconds, default=0.02, help="K: seconds between heartbeats (default: 0.02)")
    add(
        "--family",
        type=flags.word,
        choices=FAMILIES,
        default="tree",
        help="the overlay shown (default: tree)",
    )
    add("--source", type=int, help="where a path starts (default: the first seat)")
    add("--target", type=int, help="where a path ends (default: the last seat)")
    add(
        "--seconds",
        type=flags.seconds,
        help="how long to run (default: until 2 s after the last fault, or 3)",
    )
    add("--lazy", action="store_true", help="publish accusations only against the current choice")
    add("--gamma", type=flags.seconds, help="Γ: judge links by echoes, allowing this long for the way back")
    add("--json", action="store_true", help="print one JSON document at the end, and nothing else")
    add("--plot", type=flags.path, metavar="FILE", help="draw the last overlay and a timeline")

    about = "WHO, FROM and TO are a seat, 'leader' or 'all'. TIME is in seconds. Each may be repeated."
    fault = partial(parser.add_argument_group("faults", about).add_argument, dest="faults", action="append")
    for action, summary in _SIGNALS.items():
        fault(f"--{action}", type=partial(_signal, action), metavar="WHO@TIME", help=summary)
    fault("--delay", type=_delay, metavar="FROM:TO:SECONDS@TIME", help="delay links, as in 0:all:0.3@1")


def execute(options: argparse.Namespace) -> int:
    faults = options.faults or []
    settings = monitor_settings(
        options.procs, options.delta, options.period, gamma=options.gamma, lazy=options.lazy
    )
    source, target, seconds = options.source, options.target, options.seconds
    if options.family == "path":
        source, target = source or 0, options.procs - 1 if target is None else target
    if seconds is None:
        seconds = max((fault.time for fault in faults), default=1.0) + 2
    if options.plot:
        check_plot(options.plot)

    show = (lambda event: None) if options.json else report.show_event
    outcome = observe(settings, seconds, faults, (options.family, source, target), show)
    if options.json:
        print_json(report.document(outcome))
    else:
        report.show_summary(outcome)
    if options.plot:
        draw(outcome, options.plot)
    return OK


def _signal(action: str, text: str) -> Fault:
    who, at, time = text.partition("@")
    if not at:
        raise argparse.ArgumentTypeError(f"{text!r} is not WHO@TIME, such as 0@1.5")
    return Fault(flags.seconds(time), action, _who(who))


def _delay(text: str) -> Fault:
    link, at, time = text.partition("@")
    if link.count(":") != 2:
        raise argparse.ArgumentTypeError(f"{text!r} is not FROM:TO:SECONDS@TIME, such as 0:all:0.3@1")
    sender, receiver, seconds = link.split(":")
    return Fault(
        flags.seconds(time) if at else 0.0, "delay", _who(sender), _who(receiver), flags.seconds(seconds)
    )


def _who(text: str) -> Who:
    word = flags.word(text).replace("*", "all")
    if word in ("leader", "all"):
        return word
    if not word.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a seat's number, 'leader' or 'all'")
    return int(word)
