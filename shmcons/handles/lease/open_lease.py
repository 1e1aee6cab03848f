"""The block of a lease or a `once`, as one handle has it open. The last handle to close a lease removes it.

A process's handles share one descriptor, through which they keep a shared lock on IN_USE. A forked child
opens its own when it needs one.

This is compiled so that its finaliser runs no bytecode, in which Ctrl-C would be raised and then ignored.
"""

import sys
from collections.abc import Iterable, Iterator

from shmcons.blocks.block import Block
from shmcons.blocks.kernel import as_one_step
from shmcons.errors import Error
from shmcons.handles.cell.native import Futex, own_pid
from shmcons.handles.cell.plan import CellPlan
from shmcons.handles.cell.store import Slot
from shmcons.handles.lease.removal import IN_USE, remove_unless_used
from shmcons.handles.lease.tokens import Tokens

_SEARCHED_IN_ORDER = 32  # slots
_UNTAKEN = bytes(8)


class OpenLease:
    def __init__(self, block: Block, plan: CellPlan, tokens: Tokens | None) -> None:
        """`tokens` is None for a `once`."""
        self._user = 0  # the pid that it counts for, until it is closed
        self.block, self.plan, self.tokens = block, plan, tokens
        self._slots: dict[int, Slot] = {}
        # A block of revision 1 has neither WAKEUP nor TAKEN. With private ones, waiters go by the clock.
        shared = block.registers if plan.origin else memoryview(bytearray(8 + 8 * plan.slots))
        self.wakeup, self.taken = Futex(shared[:8]), shared[8 : 8 + 8 * plan.slots].cast("q")
        self.floor = 0 if tokens is None else tokens.highest(block)
        if tokens is not None and plan.revision > 1:
            self._user = own_pid()
            as_one_step(_join, block)
            try:
                block.descriptor.try_lock(IN_USE, 1, True)
            except OSError as error:
                raise block.failure("open", error) from None

    def is_inherited(self) -> bool:
        return self._user != 0 and self._user != own_pid()

    def slot(self, number: int) -> Slot:
        if number not in self._slots:
            self._slots[number] = Slot(self.block, self.plan, number)
        return self._slots[number]

    def search_order(self) -> Iterable[int]:
        """Every slot's number, from the lowest. Past the first few, those that nobody has TAKEN come first.

        Only a system call shows a death, and one for each lower slot would make filling n slots take n² time.
        """
        return range(self.plan.slots) if self.plan.slots <= _SEARCHED_IN_ORDER else self._untaken_first()

    def _untaken_first(self) -> Iterator[int]:
        first, untaken = _SEARCHED_IN_ORDER, set()
        yield from range(first)
        taken = self.taken.tobytes()
        offset = taken.find(_UNTAKEN, 8 * first)
        while offset >= 0:
            untaken.add(offset // 8)
            yield offset // 8
            offset = taken.find(_UNTAKEN, offset + 8)
        for number in range(first, self.plan.slots):
            if number not in untaken:
                yield number

    def close(self, as_heir: bool = False) -> None:
        """Terms in progress may go on using this. A forked child's is closed only `as_heir` to its parent."""
        is_ours, user, self._user = as_heir or not self.is_inherited(), self._user, 0
        if user and is_ours and as_one_step(_leave_unless_last, self.block):
            try:
                self.block.descriptor.unlock(IN_USE, 1)
                remove_unless_used(self.block, self.plan, self.tokens, False)
            except (Error, OSError):  # as after a change of user; a sweep will remove it
                pass
            finally:
                as_one_step(_leave, self.block)  # only now, so that no other thread removes it too

    # By then the modules may be empty, and sweep.py has done the job.
    _is_finalizing = staticmethod(sys.is_finalizing)

    def __del__(self) -> None:
        if not self._is_finalizing():
            self.close()


def _join(block: Block) -> None:
    block.users += 1


def _leave(block: Block) -> None:
    block.users -= 1


def _leave_unless_last(block: Block) -> bool:
    """Whether it is the last."""
    is_last = block.users == 1
    block.users -= not is_last
    return is_last
