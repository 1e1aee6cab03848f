"""Plain text and JSON. This imports neither rich nor numpy."""

import json


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that none acts on a terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def print_json(document: object) -> None:
    print(json.dumps(document, allow_nan=False))
