"""Makes users' text safe to print, and prints plain tables and JSON, with neither rich nor numpy."""

import json
import re
import sys
from collections.abc import Container, Iterable, Iterator, Sequence
from unicodedata import category, east_asian_width

# Python calls these unprintable, but ordinary text has them: joiners, marks of direction (not the overrides),
# spaces of every width, and the tags that make up some flags.
_ORDINARY = re.compile(
    "[\u00a0\u061c\u2000-\u200a\u200c-\u200f\u202f\u205f\u2060\u3000\U000e0020-\U000e007f]"
)
_ESCAPE = re.compile(r"\\(?:x([0-9a-f]{2})|u([0-9a-f]{4})|U(000e[0-9a-f]{4})|\\)")


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that none acts on a terminal."""
    if text.isprintable():
        return text
    return "".join(
        each if each.isprintable() or _ORDINARY.match(each) else ascii(each)[1:-1] for each in text
    )


def readable(text: str) -> str:
    """As `printable`, for text that quotes values by `repr`, which spells out ordinary characters too."""

    def restored(escape: re.Match[str]) -> str:
        character = chr(int(escape[escape.lastindex], 16)) if escape.lastindex else ""
        return character if _ORDINARY.match(character) else escape[0]

    return printable(_ESCAPE.sub(restored, text))


def cell(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return printable(str(value))


def aligned(rows: Sequence[Sequence[str]], to_the_right: Container[int] = ()) -> Iterator[str]:
    """A line for each row, with the cells in columns."""
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = []
        for index, text in enumerate(row):
            gap = " " * (widths[index] - _width(text))
            cells.append(gap + text if index in to_the_right else text + gap)
        yield "  ".join(cells).rstrip()


def plain_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As `terminal.table` prints to a pipe, for the commands that must work without rich."""
    body = list(rows)
    numeric = {index for row in body for index, value in enumerate(row) if isinstance(value, int | float)}
    print("", *aligned([list(map(cell, row)) for row in [headings, *body]], numeric), sep="\n")


def _width(text: str) -> int:
    """In a terminal's columns."""
    return sum(
        2 if east_asian_width(each) in "WF" else 0 if category(each) in ("Mn", "Me", "Cf") else 1
        for each in text
    )


def print_json(document: object) -> None:
    print(json.dumps(document, allow_nan=False))


def reader_has_left() -> bool:
    """Whether stdout goes nowhere now, as after `| head`."""
    return getattr(getattr(getattr(sys.stdout, "buffer", None), "raw", None), "failure", None) is not None
