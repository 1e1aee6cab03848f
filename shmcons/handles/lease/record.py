"""What the cell of a lease or a `once` holds: nothing yet, a holder, or a result (docs/block-format.md)."""

import os
import struct
import zlib
from typing import NamedTuple

from shmcons.handles.cell.plan import ONCE
from shmcons.handles.cell.store import View
from shmcons.registers.damage import damaged

RESULT = b"r"

_HOLDER = b"h"
_FIELDS = struct.Struct("<6Q")
_BEATS_PER_FREEZE, _LONGEST_PERIOD_NS = 8, 10**9


class Holder(NamedTuple):
    token: int
    presence: int
    """The byte that the holder locks for this term alone. Nobody locks it again, so free means gone."""
    seat: int
    pid: int
    patience: int
    """Nanoseconds that may pass without a beat; 0 if the holder does not beat."""
    clock: int
    """The holder's time namespace. Only within it do the times in its beats mean anything."""

    def pack(self) -> bytes:
        fields = _FIELDS.pack(*self)
        return _HOLDER + fields + _checksum(fields)


class Result(NamedTuple):
    data: bytes


def read_record(view: View) -> tuple[int, Holder | Result | None]:
    version, data = view.protocol.get(view.port)
    tag, fields, checksum = data[:1], data[1:-4], data[-4:]
    if version == 0:
        return 0, None
    if tag == RESULT and view.plan.kind == ONCE:
        return version, Result(data[1:])
    if tag == _HOLDER and len(fields) == _FIELDS.size and checksum == _checksum(fields):
        return version, Holder(*_FIELDS.unpack(fields))
    raise damaged("a holder's record fails its checksum")


def last_beat(view: View, holder: Holder) -> int:
    return view.port.load(view.plan.signals + holder.seat)


def rhythm(frozen_after: float | None) -> tuple[int, int]:
    """The period and the patience. A freeze may begin a whole period after a beat, so patience adds one."""
    if frozen_after is None:
        return 0, 0
    freeze = round(frozen_after * 1e9)
    period = min(freeze // _BEATS_PER_FREEZE, _LONGEST_PERIOD_NS)
    return period, freeze + period


def own_clock() -> int:
    try:
        return os.stat("/proc/self/ns/time").st_ino
    except (FileNotFoundError, PermissionError):  # before Linux 5.6 there is only one clock
        return 0


def _checksum(fields: bytes) -> bytes:
    return zlib.crc32(fields).to_bytes(4, "little")
