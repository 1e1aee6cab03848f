"""Publishing the result of a `once`, in as few pages as it needs.

A short result is the cell's next record. A longer one lies in the runner's own part of RESULT, and the record
says where. That part has pages only from `reserve_room` until `free_room`. No page is ever freed that anybody
might still touch: on a full /dev/shm, that would be a SIGBUS.
"""

import mmap
from contextlib import suppress

from shmcons.blocks.block import reserve
from shmcons.blocks.seats import is_held
from shmcons.errors import BlockError
from shmcons.handles.cell.native import EVERYONE
from shmcons.handles.cell.store import Slot
from shmcons.handles.lease.record import RESULT, LongResult, result_place
from shmcons.handles.lease.term import Tenure
from shmcons.registers.payload import store_bytes, words_for


def reserve_room(tenure: Tenure) -> None:
    """Before the function runs, so that a full /dev/shm loses no work."""
    slot = tenure.slot
    if words := slot.plan.result_words:
        try:
            reserve(slot.block.descriptor, _start_of(slot, tenure.seat), 8 * words, "a result")
        except OSError as error:
            raise slot.block.failure("make room for a result in", error) from None


def publish(tenure: Tenure, data: bytes) -> None:
    """It fails if the term is lost. This seat's earlier drafts cannot win any more, since its term did."""
    slot, record = tenure.slot, RESULT + data
    if tenure.loss() is not None:
        return
    if len(record) > slot.protocol.max_bytes:
        store_bytes(tenure.port, slot.plan.result_at(tenure.seat), data)
        record = LongResult(tenure.seat, len(data)).pack()
    tenure.wakes = EVERYONE
    slot.protocol.compare_and_set(tenure.port, tenure.seat, tenure.version, record)


def free_room(tenure: Tenure) -> None:
    """For a runner that will store no more. Once there is a result, only deposed runners may still do so."""
    slot = tenure.slot
    with suppress(BlockError, OSError):  # the pages then stay, which does no harm
        if not slot.plan.result_words or (place := result_place(slot)) is None:
            return
        start = _start_of(slot, 0)
        for seat in range(slot.protocol.seats):
            if seat == place.seat and place.length:
                kept = words_for(place.length)
            elif is_held(slot.block, seat) and not (seat == tenure.seat and tenure.claim.holds()):
                kept = slot.plan.result_words
            else:
                continue
            _punch(slot, start, _start_of(slot, seat))
            start = _start_of(slot, seat) + 8 * kept
        _punch(slot, start, slot.block.header.block_bytes + mmap.PAGESIZE)


def _start_of(slot: Slot, seat: int) -> int:
    return int(slot.block.header.offset + 8 * slot.plan.result_at(seat))


def _punch(slot: Slot, start: int, stop: int) -> None:
    if start < stop:
        slot.block.descriptor.punch(start, stop - start)
