"""Stores and reads the result of a `once`, in as few pages as it needs.

A short result is the cell's next record. A longer one lies in the runner's own part of RESULT, and the record
says where. That part has pages only from `reserve_room` until `free_room`. Only a seat's holder touches or
frees its part through the mapping: on a full /dev/shm, touching a freed page would be a SIGBUS.
"""

import mmap
import os
from contextlib import suppress

from shmcons.blocks.block import reserve
from shmcons.errors import Error
from shmcons.handles.cell.native import EVERYONE
from shmcons.handles.cell.store import Slot
from shmcons.handles.lease.record import RESULT, LongResult, Result, read_record
from shmcons.handles.lease.term import TermState
from shmcons.registers.payload import store_bytes, words_for


def read_result(slot: Slot) -> tuple[int, bytes | None]:
    """The version, and its result if it has one."""
    while True:  # again only if a rerun has begun, which may have spoilt the copy
        version, record = read_record(slot)
        if not isinstance(record, LongResult):
            return version, record.data if isinstance(record, Result) else None
        try:
            data = os.pread(slot.block.descriptor.fileno(), record.length, _start_of(slot, record.seat))
        except OSError as error:
            raise slot.block.failure("read the result in", error) from None
        slot.port.fence()  # the kernel's copy before the load of the version
        if slot.version() == version:
            return version, data


def reserve_room(state: TermState) -> None:
    """Before the function runs, so that a full /dev/shm loses no work."""
    slot = state.slot
    if words := slot.plan.result_words:
        try:
            reserve(slot.block.descriptor, _start_of(slot, state.seat), 8 * words, "a result")
        except OSError as error:
            raise slot.block.failure("make room for a result in", error) from None


def publish(state: TermState, data: bytes) -> None:
    """It fails if the term is lost. This seat's earlier drafts cannot win any more, since its term did."""
    slot, record = state.slot, RESULT + data
    if state.loss() is not None:
        return
    if len(record) > slot.protocol.max_bytes:
        store_bytes(state.port, slot.plan.result_at(state.seat), data)
        record = LongResult(state.seat, len(data)).pack()
    state.wakes = EVERYONE
    slot.protocol.compare_and_set(state.port, state.seat, state.version, record)


def free_room(state: TermState) -> None:
    """For a runner that will store no more. It frees its own part, and those of earlier runners.

    It takes their seats first, or it might free a later runner's result. Runners take the lowest free seat,
    so the lower half is enough, and a process that freezes here leaves the others for a rerun.
    """
    slot = state.slot
    with suppress(Error, OSError):  # the pages then stay, which does no harm
        if not slot.plan.result_words or not state.claim.holds():
            return
        wanted = {*range(slot.protocol.seats // 2), state.seat}
        ours = [seat for seat in sorted(wanted) if state.claim.take([seat]) is not None]
        record = read_record(slot)[1]
        if not isinstance(record, Result | LongResult):  # a dead runner's draft may yet become the result
            return
        spans: list[list[int]] = []  # joined where they touch, since a page may lie across two parts
        for seat in ours:
            kept = words_for(record.length) if isinstance(record, LongResult) and seat == record.seat else 0
            start, stop = _start_of(slot, seat) + 8 * kept, _start_of(slot, seat + 1)
            if spans and spans[-1][1] == start:
                spans[-1][1] = stop
            else:
                spans.append([start, stop])
        for start, stop in spans:
            if stop - start >= mmap.PAGESIZE:
                slot.block.descriptor.punch(start, stop - start)


def _start_of(slot: Slot, seat: int) -> int:
    return int(slot.block.header.offset + 8 * (slot.origin + slot.plan.result_at(seat)))
