"""Encodes what the cell of a lease or a `once` holds: nothing yet, a holder, or a result (docs/formats.md).

This is compiled because a finaliser reads records, and must run no bytecode.
"""

import struct
import zlib
from typing import NamedTuple

from shmcons.handles.cell.plan import DETAIL_WORDS, ONCE
from shmcons.handles.cell.store import Slot
from shmcons.registers.damage import damaged

RESULT = b"r"

# A holder's roles. A command's term outlasts the process that took it.
PROCESS, COMMAND, STOPPED_COMMAND = range(3)

_HOLDER, _PLACE = b"h", b"p"
_MARK_MASK = 2**63 - 1
_FIELDS, _PLACE_FIELDS = struct.Struct("<6Q"), struct.Struct("<2Q")


class Holder(NamedTuple):
    token: int
    liveness: int
    """The byte that the holder locks for this term alone. Nobody locks it again."""
    seat: int
    pid: int
    patience: int
    """Nanoseconds that may pass without a heartbeat; 0 if the holder has none."""
    clock: int
    """The holder's time namespace. Only within it do the holder's times mean anything."""

    def pack(self) -> bytes:
        fields = _FIELDS.pack(*self)
        return _HOLDER + fields + _checksum(fields)


class Details(NamedTuple):
    """What a holder says of itself in HOLDER, from winning until its release."""

    liveness: int
    """The record's. It is stored last, and with any other value the rest means nothing."""
    role: int
    since: int
    pid_namespace: int
    start_time: int
    image: int


class Result(NamedTuple):
    data: bytes


class LongResult(NamedTuple):
    """Where a result lies that is too long for a record."""

    seat: int
    length: int

    def pack(self) -> bytes:
        fields = _PLACE_FIELDS.pack(*self)
        return _PLACE + fields + _checksum(fields)


def read_record(slot: Slot) -> tuple[int, Holder | Result | LongResult | None]:
    version, data = slot.protocol.get(slot.port)
    if version == 0:
        return 0, None
    tag, fields, checksum = data[:1], data[1:-4], data[-4:]
    if tag == RESULT and slot.plan.kind == ONCE:
        return version, Result(data[1:])
    if checksum == _checksum(fields):
        if tag == _HOLDER and len(fields) == _FIELDS.size:
            holder = tuple.__new__(Holder, _FIELDS.unpack(fields))  # Holder() itself is a Python frame
            if holder.seat < slot.protocol.seats:
                return version, holder
        if tag == _PLACE and len(fields) == _PLACE_FIELDS.size:
            place = LongResult(*_PLACE_FIELDS.unpack(fields))
            if place.seat < slot.protocol.seats and place.length <= 8 * slot.plan.result_words:
                return version, place
    raise damaged("a holder's record fails its checksum")


def details_address(slot: Slot, seat: int) -> int:
    """Of the seat's words of HOLDER. It is 0 in a block that has none."""
    return slot.plan.details + DETAIL_WORDS * seat if slot.plan.revision > 1 else 0


def read_details(slot: Slot, holder: Holder) -> Details | None:
    """None once the holder has released, and in a block that has no HOLDER."""
    start = details_address(slot, holder.seat)
    if not start or slot.port.load(start) != holder.liveness:
        return None
    words = [slot.port.load(start + index) for index in range(DETAIL_WORDS)]
    return tuple.__new__(Details, words) if slot.port.load(start) == holder.liveness else None


def release_mark(liveness: int) -> int:
    """What a holder leaves in its first word of HOLDER. Every liveness has bit 62 set, and no mark has."""
    return liveness ^ _MARK_MASK


def has_released(slot: Slot, holder: Holder) -> bool:
    """False proves nothing: the holder may have died."""
    start = details_address(slot, holder.seat)
    return start > 0 and slot.port.load(start) == release_mark(holder.liveness)


def last_heartbeat(slot: Slot, holder: Holder) -> int:
    return slot.port.load(slot.plan.heartbeats + holder.seat)


def _checksum(fields: bytes) -> bytes:
    return zlib.crc32(fields).to_bytes(4, "little")
