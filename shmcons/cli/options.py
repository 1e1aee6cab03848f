"""Flags that several commands share, read as people type them."""

import argparse
import os
import re
from pathlib import Path

from shmcons.protocols.binary.constants import Constants, as_constants
from shmcons.protocols.binary.registry import BUILT_IN, DEFAULT

_LONGEST_LIST = 1_000_000


def word(text: str) -> str:
    return text.strip().lower()


def name(text: str) -> str:
    """A built-in name in any case, or module:Class as it stands."""
    return text.strip() if ":" in text else word(text).replace("_", "-")


def names(text: str) -> list[str]:
    return [name(item) for item in _items(text)]


def number(text: str) -> int:
    """A whole number, perhaps as 100,000 or 1e6."""
    digits = re.sub(r"(?<=\d),(?=\d{3}(,|$))", "", text.strip())
    if not (parts := re.fullmatch(r"([-+]?\d+(?:_\d+)*)(?:[eE](\d{1,2}))?", digits)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(int(parts[1]) * 10 ** int(parts[2] or 0))


def numbers(text: str) -> list[int]:
    """Numbers and ranges, as in 0,2-3."""
    found: list[int] = []
    for item in _items(re.sub(r"\s*-\s*", "-", text)):
        ends = re.fullmatch(r"(\d+)(?:-(\d+))?", item)
        if not ends or not 0 <= int(ends[2] or ends[1]) - int(ends[1]) < _LONGEST_LIST:
            raise argparse.ArgumentTypeError(f"{text!r} is not a list of numbers and ranges, such as 0,2-3")
        found += range(int(ends[1]), int(ends[2] or ends[1]) + 1)
    return found


def span(text: str) -> range:
    """Such as 7, 100-200, 100- or -200."""
    first, dash, last = (part.strip() for part in text.partition("-"))
    if not first and not last:
        raise argparse.ArgumentTypeError(f"{text!r} is not a range, such as 100-200")
    return range(number(first or "0"), 1 + number(last or str(1 << 62) if dash else first))


def seconds(text: str) -> float:
    try:
        return float(re.sub("m?s$", "", word(text))) / (1000 if word(text).endswith("ms") else 1)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a time, such as 0.1 or 100ms") from None


def path(text: str) -> Path:
    return Path(os.path.expanduser(text))  # a shell leaves the ~ in --plot=~/run.png


def add_portable(parser: argparse.ArgumentParser) -> None:
    summary = "start each process as a fresh interpreter, as macOS and Windows always do"
    parser.add_argument("--portable", action="store_true", help=summary)


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object, and nothing else")


def add_protocol(parser: argparse.ArgumentParser) -> None:
    summary = f"{', '.join(BUILT_IN)}, or your own as module:Class (default: {DEFAULT})"
    parser.add_argument("--protocol", type=name, default=DEFAULT, metavar="NAME", help=summary)


def add_constants(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--budget", type=number, metavar="STEPS", help="own steps before Alternate; 0 goes straight there")
    add("--set", type=_setting, action="append", default=[], metavar="NAME=VALUE", help="override a constant")


def chosen_constants(options: argparse.Namespace) -> Constants:
    settings = dict(options.set)
    if options.budget is not None:
        settings["budget"] = options.budget
    return as_constants(None, **settings)


def _setting(text: str) -> tuple[str, int]:
    constant, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE, such as coins=20")
    return word(constant).replace("-", "_"), number({"true": "1", "false": "0"}.get(word(value), value))


def _items(text: str) -> list[str]:
    if not (items := re.findall(r"[^\s,]+", text)):
        raise argparse.ArgumentTypeError("the list is empty")
    return items
