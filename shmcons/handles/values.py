"""Users' values as bytes: a tag, then bytes, text, digits or JSON. Shared data is never unpickled."""

import json
import math
from typing import Any

TAG_BYTES = 1
MAX_DEPTH = 100  # so that what one process can write, another can parse however deep its stack

_BYTES, _TEXT, _INTEGER, _JSON = b"b", b"s", b"i", b"j"
_encode_json = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode


def encode(value: Any) -> bytes:
    """Refuses whatever `decode` would not give back equal and of the same type."""
    if type(value) is bytes:
        return _BYTES + value
    if type(value) is str:
        return _TEXT + value.encode("utf-8", "surrogatepass")
    if type(value) is int:
        return _INTEGER + b"%d" % value
    _check(value, 0)
    return _JSON + _encode_json(value).encode("utf-8", "surrogatepass")


def decode(data: bytes) -> Any:
    tag, body = data[:TAG_BYTES], data[TAG_BYTES:]
    if tag == _BYTES:
        return body
    text = body.decode("utf-8", "surrogatepass")
    return text if tag == _TEXT else int(text) if tag == _INTEGER else json.loads(text)


def _check(value: Any, depth: int) -> None:
    kind = type(value)
    if kind is str or kind is int or kind is bool or value is None:
        return
    if kind is float:
        if not math.isfinite(value):
            raise ValueError(f"a value cannot hold {value}: JSON has only finite numbers")
        return
    if kind is not list and kind is not dict:
        raise TypeError(
            f"a value cannot hold type {kind.__name__}, which would not come back as it went in; "
            "use bytes alone, or plain str, int, float, bool, None, list and dict"
        )
    if depth == MAX_DEPTH:
        raise ValueError(f"a value cannot contain itself, or nest more than {MAX_DEPTH} deep")
    if kind is dict:
        for key in value:
            if type(key) is not str:
                raise TypeError(f"a value's keys must be plain strings, not {key!r}")
    for item in value.values() if kind is dict else value:
        _check(item, depth + 1)
