"""Agreement on a bit among processes that the caller brings."""

import os
from collections.abc import Callable
from typing import Any

from shmcons.arguments import whole
from shmcons.blocks.block import Block, reattach
from shmcons.blocks.owned import create_owned
from shmcons.blocks.seats import Claim, with_claim
from shmcons.errors import BlockError, SeatError
from shmcons.protocols.binary.constants import Constants, as_constants
from shmcons.protocols.binary.observed import Decided
from shmcons.protocols.binary.registry import DEFAULT, Instance, build, check_built_in, rebuild
from shmcons.registers.damage import damaged
from shmcons.registers.layout import Layout
from shmcons.registers.port import Port, check_machine, is_aligned


class Consensus:
    """One binary decision among `procs` seats. Hand it to workers by fork or by pickle.

    With `buffer`, it runs in `Consensus.nbytes(procs)` zeroed, aligned bytes that the caller owns. The caller
    then guarantees one holder per seat and equal parameters everywhere, and releases the memory itself.
    """

    def __init__(
        self, procs: int, *, protocol: str = DEFAULT, constants: Constants | None = None, buffer: Any = None
    ) -> None:
        self._lay_out(_build(procs, protocol, constants))
        self._block: Block | None = None
        self._remove: Callable[[], object] | None = None
        if buffer is None:
            settings = {"kind": "consensus", **self._instance_settings()}
            self._block, self._remove = create_owned(settings, self._words, not self._instance.is_sparse)
        self._memory: memoryview | None = (
            self._block.registers if self._block else _borrow(buffer, 8 * self._words)
        )

    @staticmethod
    def nbytes(procs: int, *, protocol: str = DEFAULT, constants: Constants | None = None) -> int:
        """The bytes that `buffer` must have for these parameters."""
        return 8 * _observe(_build(procs, protocol, constants)).region.stop

    @property
    def procs(self) -> int:
        return self._instance.procs

    def propose(self, bit: int, *, seat: int) -> int:
        """The decided bit. It waits for nobody, and releases the GIL while it runs."""
        bit, seat = whole("bit", bit, 0, 1), whole("seat", seat, 0, self.procs - 1)
        block = self._block  # before the memory, which close() drops first
        memory = self._usable()
        if block is None:
            return self._run(Port(memory, int.from_bytes(os.urandom(8), "little")), bit, seat)
        return with_claim(Claim(block), self._run_in_seat, bit, seat)

    def peek(self) -> int | None:
        """The decided bit, or None if no call has returned yet."""
        decision = self._decided.peek(Port(self._usable()))
        return None if decision is None else _bit(decision)

    def close(self) -> None:
        """Let go of the memory. In the creator, also remove the block; other open handles keep working."""
        self._memory = None
        self._block = None
        if self._remove:
            self._remove()

    def __enter__(self) -> "Consensus":
        self._usable()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> tuple[str, bytes]:
        block = self._block
        self._usable()
        if block is None:
            raise TypeError("a Consensus in the caller's buffer cannot be pickled; make one in each process")
        return block.path, block.header.id

    def __setstate__(self, state: tuple[str, bytes]) -> None:
        self._block, self._remove = reattach(*state), None
        settings = self._block.header.settings
        foreign = BlockError(f"{self._block.path} was laid out by another release of shmcons")
        try:
            self._lay_out(rebuild(settings["protocol"], settings["procs"], settings["constants"]))
        except (TypeError, ValueError):
            raise foreign from None
        if self._words != self._block.header.words:
            raise foreign
        self._memory = self._block.registers

    def __repr__(self) -> str:
        state = ", closed" if self._memory is None else ""
        return f"<Consensus of {self.procs} seats, {self._instance.name}{state}>"

    def _run_in_seat(self, claim: Claim, bit: int, seat: int) -> int:
        if claim.take([seat]) is None:
            raise SeatError(f"seat {seat} is held by a call in progress; give each caller its own seat")
        return self._run(claim.port, bit, seat)

    def _run(self, port: Port, bit: int, seat: int) -> int:
        decision = _bit(self._instance.propose(port, bit, seat))
        self._decided.publish(port, decision, seat)
        return decision

    def _lay_out(self, instance: Instance) -> None:
        self._instance, self._decided = instance, _observe(instance)
        self._words = self._decided.region.stop

    def _instance_settings(self) -> dict[str, object]:
        return {
            "procs": self.procs,
            "protocol": self._instance.name,
            "constants": self._instance.constants,
        }

    def _usable(self) -> memoryview:
        memory = self._memory
        if memory is None:
            raise BlockError("this Consensus is closed")
        return memory


def _bit(decision: int) -> int:
    if decision not in (0, 1):
        raise damaged("a decision is no bit; a buffer must start as zeros")
    return decision


def _build(procs: int, protocol: str, constants: Constants | None) -> Instance:
    return build(check_built_in(protocol), procs, as_constants(constants))


def _observe(instance: Instance) -> Decided:
    layout = Layout()
    layout.add("INSTANCE", instance.words)
    return Decided(instance.procs, layout)


def _borrow(buffer: Any, needed: int) -> memoryview:
    """A view that pins the caller's memory. The compiled protocol checks no address, so this must."""
    check_machine()
    try:
        view = memoryview(buffer).cast("B")
    except TypeError:
        raise TypeError(
            f"buffer must be contiguous memory, and this {type(buffer).__name__} is not"
        ) from None
    if view.readonly:
        problem: Exception = TypeError("buffer must be writable")
    elif len(view) < needed:
        problem = ValueError(f"buffer has {len(view):,} bytes, and these parameters need {needed:,}")
    elif not is_aligned(view):
        problem = ValueError("buffer must start at a multiple of 8 bytes")
    else:
        return view
    view.release()  # or the traceback would keep the caller from closing its memory
    raise problem
