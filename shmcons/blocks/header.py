"""The bytes in front of a block's registers. docs/formats.md specifies them."""

import json
import os
import struct
import zlib
from typing import Any, NamedTuple

from shmcons.errors import BlockError

MAGIC = b"shmcons\0"
VERSION = 1

_STAMP = struct.Struct("<8sII")  # magic, version, CRC-32 of the rest of the header
_SIZES = struct.Struct("<16sQII")  # id, registers, bytes of name, bytes of settings
_FIXED = _STAMP.size + _SIZES.size
_CACHE_LINE = 64
_USUAL_BYTES = 1024  # one read gets the whole header, unless the name is long


class Header(NamedTuple):
    id: bytes
    words: int
    name: str
    settings_json: bytes
    offset: int
    """Where register 0 lies, in bytes."""

    @property
    def settings(self) -> dict[str, Any]:
        """The block's `kind`, and whatever its attachers must have in common."""
        settings: dict[str, Any] = json.loads(self.settings_json)
        return settings

    @property
    def block_bytes(self) -> int:
        return self.offset + 8 * self.words


def encode_name(name: str) -> bytes:
    return name.encode("utf-8", "surrogatepass")


def encode_settings(settings: dict[str, Any]) -> bytes:
    return json.dumps(settings, sort_keys=True, separators=(",", ":")).encode()


def new_header(name: str, settings: dict[str, Any] | bytes, words: int) -> Header:
    """`settings` may be encoded already."""
    settings_json = settings if isinstance(settings, bytes) else encode_settings(settings)
    length = _FIXED + len(encode_name(name)) + len(settings_json)
    return tuple.__new__(Header, (os.urandom(16), words, name, settings_json, _round_up(length)))


def pack(header: Header) -> bytes:
    name = encode_name(header.name)
    rest = _SIZES.pack(header.id, header.words, len(name), len(header.settings_json))
    rest += name + header.settings_json
    return _STAMP.pack(MAGIC, VERSION, zlib.crc32(rest)) + rest


def read_header(descriptor: Any, size: int, path: str) -> Header:
    """The header of an open file of `size` bytes, which must be a whole block of a format that we know."""
    data = os.pread(descriptor, _USUAL_BYTES, 0)
    if not MAGIC.startswith(data[:8]):
        raise foreign(path)
    if len(data) < _FIXED:
        raise _damaged(path, f"truncated to {size} bytes")
    _, version, checksum = _STAMP.unpack_from(data)
    if version > VERSION:
        raise BlockError(
            f"{path} has format version {version}, newer than this release's {VERSION}; upgrade shmcons"
        )
    block_id, words, name_bytes, settings_bytes = _SIZES.unpack_from(data, _STAMP.size)
    length = _FIXED + name_bytes + settings_bytes
    if length > size:
        raise _damaged(path, f"truncated to {size} bytes")
    if length > len(data):
        data = os.pread(descriptor, length, 0)
    if version != VERSION or zlib.crc32(data[_STAMP.size : length]) != checksum:
        raise _damaged(path, "damaged in its header")
    name = data[_FIXED : _FIXED + name_bytes].decode("utf-8", "surrogatepass")
    offset = _round_up(length)
    if size != (expected := offset + 8 * words):
        change = "truncated" if size < expected else "extended"
        raise _damaged(path, f"{change} from {expected} to {size} bytes")
    # Header() itself is a Python frame.
    return tuple.__new__(Header, (block_id, words, name, data[_FIXED + name_bytes : length], offset))


def foreign(path: str) -> BlockError:
    return BlockError(f"{path} is not a shmcons block; use another name, or delete that file")


def _round_up(length: int) -> int:
    return (length + _CACHE_LINE - 1) // _CACHE_LINE * _CACHE_LINE


def _damaged(path: str, how: str) -> BlockError:
    return BlockError(f"{path} is {how}; delete that file to start afresh")
