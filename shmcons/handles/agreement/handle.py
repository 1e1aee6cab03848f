"""Agreement on any value among unrelated processes that share only a name."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn

from shmcons.arguments import duration
from shmcons.blocks.block import Block, reattach
from shmcons.blocks.named import keep_open, open_named, require
from shmcons.blocks.seats import Claim, with_claim
from shmcons.errors import BlockError, MissingBlockError, SeatError
from shmcons.handles.agreement.decision import Decision as Decision
from shmcons.handles.agreement.plan import Plan, new_plan, plan_of, wanted_settings
from shmcons.handles.agreement.reader import Reader, admit_slot
from shmcons.handles.values import decode, encode

TIMEOUT = 10.0

_FIRST_PAUSE, _LONGEST_PAUSE = 0.0001, 0.02  # seconds between looks for a seat


class Agreement:
    """The decisions under one name: one for each slot, kept until `remove` or a reboot.

    A setting left as None adopts the block's. A new block gets 64 seats, 1 slot, 4096 bytes for a value, and
    the quickest protocol for its seats. `procs` bounds the calls in progress, not the callers.
    """

    def __init__(
        self,
        name: str,
        *,
        procs: int | None = None,
        slots: int | None = None,
        max_bytes: int | None = None,
        protocol: str | None = None,
        timeout: float = TIMEOUT,
        create: bool = True,
    ) -> None:
        timeout = duration("timeout", timeout, allow_zero=True)
        wanted = wanted_settings(procs, slots, max_bytes, protocol)
        self._adopt(lambda: _open(name, wanted, create)[0], timeout)

    def _adopt(self, find: Callable[[], Block], timeout: float) -> None:
        block, mark = keep_open(find, timeout)
        plan = plan_of(block)
        self._path, self._header, self._plan, self._timeout = block.path, block.header, plan, timeout
        self._attached: tuple[Block, Reader] | None = block, Reader(block.registers, plan)
        self._open_mark: memoryview | None = mark

    def propose(self, value: Any, slot: int = 0) -> Decision:
        """The slot's decision. It waits only if every seat is held, and then for at most `timeout`."""
        block, reader = self._attached or _closed()
        return reader.answer(value, slot) or _take_part(block, self._plan, value, slot, self._timeout)

    def peek(self, slot: int = 0) -> Decision | None:
        """The slot's decision, or None if there is none yet. It takes no seat and never waits."""
        _, reader = self._attached or _closed()
        return reader.peek(slot)

    def remove(self) -> None:
        """Take the name away. Open handles keep the old decisions, and new callers start afresh."""
        attached = self._attached
        with suppress(MissingBlockError):
            (attached[0] if attached else reattach(self._path, self._header.id)).remove()

    def close(self) -> None:
        """Let go of the block, which stays. Calls in progress in other threads finish."""
        self._attached = self._open_mark = None

    def __enter__(self) -> "Agreement":
        if not self._attached:
            _closed()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> tuple[str, bytes, float]:
        block, _ = self._attached or _closed()
        return block.path, block.header.id, self._timeout

    def __setstate__(self, state: tuple[str, bytes, float]) -> None:
        path, block_id, timeout = state
        self._adopt(partial(reattach, path, block_id), timeout)

    def __repr__(self) -> str:
        state = "" if self._attached else ", closed"
        shape = f"procs={self._plan.binary.procs}, slots={self._plan.slots}, {self._plan.binary.name}"
        return f"<Agreement {self._header.name!r}, {shape}{state}>"


def decide(
    name: str,
    value: Any,
    *,
    procs: int | None = None,
    slots: int | None = None,
    max_bytes: int | None = None,
    protocol: str | None = None,
    timeout: float = TIMEOUT,
    create: bool = True,
) -> Any:
    """Propose `value` under `name`, and return the one value that every caller gets."""
    wanted = wanted_settings(procs, slots, max_bytes, protocol)
    return propose_once(name, value, 0, wanted, timeout, create).value


def propose_once(
    name: str, value: Any, slot: int, wanted: dict[str, Any], timeout: float, create: bool = True
) -> Decision:
    """Open, propose and close. A proposal that is refused creates no block."""
    if timeout is not TIMEOUT:
        timeout = duration("timeout", timeout, allow_zero=True)
    block, plan = _open(name, wanted, create, value, slot)
    return Reader(block.registers, plan).answer(value, slot) or _take_part(block, plan, value, slot, timeout)


def _open(
    name: str, wanted: dict[str, Any], create: bool, value: Any = b"", slot: int = 0
) -> tuple[Block, Plan]:
    def blueprint() -> "tuple[dict[str, Any], int]":  # quoted, or every call would build that type
        plan = new_plan(wanted)
        _admit(plan, value, slot)
        return plan.settings, plan.layout.words

    block = open_named(name, blueprint if create else None)
    plan = plan_of(block)
    if wanted:
        require(name, plan.settings, wanted)
    return block, plan


def _admit(plan: Plan, value: Any, slot: int) -> tuple[bytes, int]:
    return encode(value, plan.max_bytes), admit_slot(slot, plan.slots)


def _take_part(block: Block, plan: Plan, value: Any, slot: int, timeout: float) -> Decision:
    data, slot = _admit(plan, value, slot)
    decided, won = with_claim(Claim(block), _propose_in_a_seat, block, plan, data, slot, timeout)
    return Decision(decode(decided), won)


def _propose_in_a_seat(
    claim: Claim, block: Block, plan: Plan, data: bytes, slot: int, timeout: float
) -> tuple[bytes, bool]:
    deadline, pause = time.monotonic() + timeout, _FIRST_PAUSE
    while True:
        seat = claim.take(range(plan.binary.procs))
        if (decided := plan.reduction.peek(claim.port, slot)) is not None:
            return decided, False
        if seat is not None:
            return plan.reduction.propose(claim.port, data, seat, slot)
        if (left := deadline - time.monotonic()) <= 0:
            raise SeatError(
                f"all {plan.binary.procs} seats of {block.header.name!r} stayed held for {timeout:g} s; "
                "a stopped process keeps its seat, so resume or kill it, or use more procs"
            )
        time.sleep(min(pause, left))
        pause = min(2 * pause, _LONGEST_PAUSE)


def _closed() -> NoReturn:
    raise BlockError("this Agreement is closed")
