"""Decided values on the way out. This imports neither rich nor numpy."""

import json
import os
import sys
from base64 import b64encode
from typing import Any

from shmcons.render.text import printable


def print_value(value: Any) -> None:
    """Strings and bytes as they are, and other values as JSON. A terminal gets control characters spelled."""
    if isinstance(value, bytes):
        text = os.fsdecode(value)
    else:
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    if sys.stdout.isatty():
        text = "\n".join(map(printable, text.split("\n")))
    try:
        data = os.fsencode(text)  # the inverse of how arguments were decoded, valid text or not
    except UnicodeEncodeError:
        data = text.encode("utf-8", "backslashreplace")
    sys.stdout.buffer.write(data + b"\n")


def value_fields(value: Any) -> dict[str, Any]:
    """A value's keys in a JSON document."""
    if isinstance(value, bytes):
        return {"value": b64encode(value).decode(), "encoding": "base64"}
    return {"value": value}
