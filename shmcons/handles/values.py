"""Users' values as bytes: a tag, then bytes, text, digits or JSON. Shared data is never unpickled."""

import json
import math
import sys
from typing import Any

from shmcons.registers.damage import damaged

TAG_BYTES = 1
MAX_DEPTH = 100  # so that what one process can write, another can parse however deep its stack

_BYTES, _TEXT, _INTEGER, _JSON = b"b", b"s", b"i", b"j"
_encode_json = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode


def encode(value: Any, max_bytes: int = sys.maxsize) -> bytes:
    """Refuses whatever `decode` would not give back equal and of the same type, or takes over `max_bytes`."""
    if type(value) is bytes:
        data = _BYTES + value
    elif type(value) is str:
        data = _TEXT + value.encode("utf-8", "surrogatepass")
    elif type(value) is int:
        data = _INTEGER + b"%d" % value
    elif _weigh(value, 0, max_bytes) > max_bytes:
        raise _too_large(f"more than {max_bytes:,}", max_bytes)
    else:
        data = _JSON + _encode_json(value).encode("utf-8", "surrogatepass")
    if len(data) - TAG_BYTES > max_bytes:
        raise _too_large(f"{len(data) - TAG_BYTES:,}", max_bytes)
    return data


def decode(data: bytes) -> Any:
    """Raises BlockError for bytes that `encode` cannot have given."""
    tag, body = data[:TAG_BYTES], data[TAG_BYTES:]
    if tag == _BYTES:
        return body
    try:
        text = body.decode("utf-8", "surrogatepass")
        if tag == _TEXT:
            return text
        if tag == _INTEGER:
            return int(text)
        if tag == _JSON:
            value = json.loads(text)
            _weigh(value, 0, sys.maxsize)
            return value
    except ValueError:  # whose message might quote a secret
        pass
    raise damaged("a value cannot be read")


def _weigh(value: Any, depth: int, limit: int) -> int:
    """At most the bytes of its JSON. It stops past `limit`: lists that share their parts can be endless."""
    kind = type(value)
    if kind is str:
        return 1 + len(value)
    if kind is int:
        return 1 + int(value.bit_length()) // 4
    if kind is bool or value is None:
        return 1
    if kind is float:
        if not math.isfinite(value):
            raise ValueError(f"a value cannot hold {value}: JSON has only finite numbers")
        return 1
    if kind is not list and kind is not dict:
        raise TypeError(
            f"a value cannot hold type {kind.__name__}, which would not come back as it went in; "
            "use bytes alone, or plain str, int, float, bool, None, list and dict"
        )
    if depth == MAX_DEPTH:
        raise ValueError(f"a value cannot contain itself, or nest more than {MAX_DEPTH} deep")
    weight = 1
    if kind is dict:
        for key in value:
            if type(key) is not str:
                raise TypeError(f"a value's keys must be plain strings, not {key!r}")
            weight += len(key)
    for item in value.values() if kind is dict else value:
        if weight > limit:
            break
        weight += _weigh(item, depth + 1, limit - weight)
    return weight


def _too_large(size: str, max_bytes: int) -> ValueError:
    return ValueError(
        f"the value takes {size} bytes, and max_bytes is {max_bytes:,}; a larger max_bytes needs a new block"
    )
