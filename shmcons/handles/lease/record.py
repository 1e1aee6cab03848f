"""What the cell of a lease or a `once` holds: nothing yet, a holder, or a result (docs/formats.md)."""

import os
import struct
import zlib
from typing import NamedTuple

from shmcons.handles.cell.plan import ONCE
from shmcons.handles.cell.store import Slot
from shmcons.registers.damage import damaged
from shmcons.registers.payload import load_bytes

RESULT = b"r"

_HOLDER, _PLACE = b"h", b"p"
_FIELDS, _PLACE_FIELDS = struct.Struct("<6Q"), struct.Struct("<2Q")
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


class LongResult(NamedTuple):
    """Where a result lies that is too long for a record."""

    seat: int
    length: int

    def pack(self) -> bytes:
        fields = _PLACE_FIELDS.pack(*self)
        return _PLACE + fields + _checksum(fields)


def read_record(slot: Slot) -> tuple[int, Holder | Result | None]:
    version, record = _read(slot)
    if isinstance(record, LongResult):
        return version, Result(load_bytes(slot.port, slot.plan.result_at(record.seat), record.length))
    return version, record


def result_place(slot: Slot) -> LongResult | None:
    """None if there is no result yet. One that lies in its record has no length here."""
    _, record = _read(slot)
    if isinstance(record, Result):
        return LongResult(0, 0)
    return record if isinstance(record, LongResult) else None


def last_beat(slot: Slot, holder: Holder) -> int:
    return slot.port.load(slot.plan.beats + holder.seat)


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


def _read(slot: Slot) -> tuple[int, Holder | Result | LongResult | None]:
    version, data = slot.protocol.get(slot.port)
    tag, fields, checksum = data[:1], data[1:-4], data[-4:]
    if version == 0:
        return 0, None
    if tag == RESULT and slot.plan.kind == ONCE:
        return version, Result(data[1:])
    if checksum == _checksum(fields):
        if tag == _HOLDER and len(fields) == _FIELDS.size:
            return version, Holder(*_FIELDS.unpack(fields))
        if tag == _PLACE and len(fields) == _PLACE_FIELDS.size:
            place = LongResult(*_PLACE_FIELDS.unpack(fields))
            if place.seat < slot.protocol.seats and place.length <= 8 * slot.plan.result_words:
                return version, place
    raise damaged("a holder's record fails its checksum")


def _checksum(fields: bytes) -> bytes:
    return zlib.crc32(fields).to_bytes(4, "little")
