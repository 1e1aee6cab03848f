"""Plain text and JSON. This imports neither rich nor numpy."""

import json
import sys


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that none acts on a terminal."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def print_json(document: object) -> None:
    print(json.dumps(document, allow_nan=False))


def reader_has_left() -> bool:
    """Whether stdout goes nowhere now, as after `| head`."""
    return getattr(getattr(getattr(sys.stdout, "buffer", None), "raw", None), "failure", None) is not None
