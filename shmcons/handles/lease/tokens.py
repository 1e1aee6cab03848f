"""Remembers the highest fencing token of removed leases, so that later ones start above it.

Tokens follow the wall clock, so one *high-water mark* serves all of a folder's leases. It is a small block:
a word for each seat, of which the highest counts. A lease whose `floor` has put it ahead of the clock would
drag all others along. It leaves its token in a symbolic link of its own instead, which takes no page.

This is compiled because a finaliser calls `remember`, and must run no bytecode.
"""

import os

from shmcons.blocks.block import Block
from shmcons.blocks.folder import is_ours, sharing_group
from shmcons.blocks.kernel import path_status
from shmcons.blocks.named import open_named
from shmcons.blocks.seats import Claim
from shmcons.errors import BlockError, SeatError
from shmcons.handles.cell.native import own_pid, wall_ns
from shmcons.registers.port import Port

_KEEPABLE, _SEATS = 32, 64  # as in a cell, half the seats may be kept between calls
_NEXT_SWEEP, _HAS_LINKS, _WORDS = 64, 65, 66
_SLACK = 10**6  # while the clock is behind the mark, each term adds 1 to it

_last_opened: "dict[tuple[str, int, int], Tokens]" = {}  # or each new name would pay for opening it


class Tokens:
    def __init__(self, folder: str) -> None:
        """The group's, or else this user's."""
        group = sharing_group(folder)
        path = f"{folder}/shmcons.tokens." + (f"u{os.geteuid()}" if group is None else f"g{group}")
        self.folder, self._pid, self._block = folder, own_pid(), open_named("tokens", _blueprint, path)
        if self._block.header.words != _WORDS:
            raise BlockError(f"{path} has settings that this release cannot run; upgrade shmcons")
        self._port = Port(self._block.registers)
        self._kept: list[int] = []  # a call takes the seat out in one step, so no thread shares it
        descriptor = self._block.descriptor
        try:
            for seat in range(_KEEPABLE):
                if descriptor.try_lock(seat, 1):
                    self._kept.append(seat)
                    break
        except OSError as error:
            raise self._block.failure("claim a seat of", error) from None
        descriptor.close()  # the mapping keeps the seat

    @property
    def next_sweep(self) -> int:
        """On the monotonic clock. It is only a hint, which anybody may store."""
        return self._port.load(_NEXT_SWEEP)

    @next_sweep.setter
    def next_sweep(self, time: int) -> None:
        self._port.store(_NEXT_SWEEP, time)

    def highest(self, block: Block) -> int:
        """At least every token of the earlier blocks of this block's name."""
        return max(self._high_water(), self._linked_token(block) if self._port.load(_HAS_LINKS) else 0)

    def remember(self, block: Block, token: int, draft: str) -> None:
        """Before `block` is removed. If a link is needed, it is first made at `draft`."""
        high_water = self._high_water()
        if token <= max(high_water, wall_ns() // 1000) + _SLACK:
            if token > high_water:
                self._raise_high_water(token)
        elif token > self._linked_token(block):
            if path_status(draft):  # a killed process's
                os.unlink(draft)
            self._port.store(_HAS_LINKS, 1)
            os.symlink(str(token), draft)
            os.replace(draft, self._link_of(block))

    def _raise_high_water(self, token: int) -> None:
        try:
            seat = self._kept.pop() if self._pid == own_pid() else None
        except IndexError:
            seat = None
        if seat is not None:
            self._port.store(seat, max(token, self._port.load(seat)))
            self._kept.append(seat)
            return
        with Claim(self._block) as claim:
            if (seat := claim.take(range(_KEEPABLE, _SEATS))) is None:
                raise SeatError(f"all seats of {self._block.path} are held by stopped processes")
            claim.port.store(seat, max(token, claim.port.load(seat)))

    def _high_water(self) -> int:
        highest = 0
        for seat in range(_SEATS):
            highest = max(highest, self._port.load(seat))
        return highest

    def _link_of(self, block: Block) -> str:
        return f"{self._block.path}.{block.path.rpartition('/')[2]}"

    def _linked_token(self, block: Block) -> int:
        link = self._link_of(block)
        text = os.readlink(link) if path_status(link) and is_ours(self.folder, os.lstat(link)) else ""
        return int(text) if text.isdecimal() else 0


def open_tokens(folder: str) -> Tokens:
    key = folder, os.geteuid(), own_pid()
    tokens = _last_opened.get(key)
    if tokens is None or not tokens._block.has_name():
        _last_opened.clear()
        tokens = _last_opened[key] = Tokens(folder)
    return tokens


def _blueprint() -> "tuple[dict[str, object], int]":
    return {"kind": "tokens", "procs": _SEATS}, _WORDS
