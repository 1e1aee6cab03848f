"""The arguments of `lock` and `once`, which include those of flock(1)."""

import argparse
import os

from shmcons.cli.status import INCOMPLETE, complain
from shmcons.handles.lease.contender import Contender


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("name", metavar="NAME", help="any text that the callers share")
    add("-n", "--nonblock", "--nb", "--nonblocking", action="store_true", help="try only once")
    add("-w", "--timeout", "--wait", type=float, metavar="S", help="give up after waiting S seconds")
    add("-E", "--conflict-exit-code", type=_status, metavar="N", help="give up silently, with this status")
    add("-x", "-e", "--exclusive", action="store_true", help="changes nothing; flock has it")
    add("-c", "--command", dest="script", metavar="TEXT", help="run this in $SHELL, in place of a COMMAND")
    add(
        "--frozen-after",
        type=_seconds_or_never,
        metavar="S",
        help="let others take over once stopped for S seconds (default: never)",
    )
    # This form leaves the command's own options and dashes alone.
    words = add(
        "words", nargs=argparse.PARSER, metavar="-- COMMAND", help="it gets the token in SHMCONS_TOKEN"
    )
    words.required = False


def timeout_of(options: argparse.Namespace) -> float | None:
    return 0.0 if options.nonblock else options.timeout


def command_of(options: argparse.Namespace) -> list[str]:
    words: list[str] = options.words or []
    words = words[1:] if words[:1] == ["--"] else words
    if options.script is None and not words:
        raise ValueError("give a command to run, after '--' or with -c")
    if options.script is not None and words:
        raise ValueError(f"-c takes one argument, and {words[0]!r} follows it; put the command in quotes")
    return words or [os.environ.get("SHELL") or "/bin/sh", "-c", options.script]


def give_up(contender: Contender, options: argparse.Namespace) -> int:
    if options.conflict_exit_code is not None:
        return int(options.conflict_exit_code)
    return complain(contender.timed_out(), INCOMPLETE)


def _seconds_or_never(text: str) -> float | None:
    try:
        return None if text.strip().lower() in ("never", "none") else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"give a number of seconds or 'never', not {text!r}") from None


def _status(text: str) -> int:
    if not text.strip().isdecimal() or int(text) > 255:
        raise argparse.ArgumentTypeError(f"an exit status is from 0 to 255, not {text!r}")
    return int(text)
