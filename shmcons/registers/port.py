"""The port: a process's loads, stores, fences and random draws, and all that a protocol can touch.

This is the interpreted fallback of port.pyx, which replaces it in a built package, and it documents both.
The module also holds the two base classes that compiled code shares with the port, `Tap` and `Proposer`,
and the checks that this machine and a given buffer are fit for sharing words.
"""

from __future__ import annotations

import ctypes
import os
import platform
import sys
import threading
import time
from typing import Any

from shmcons.arguments import whole
from shmcons.errors import IncompleteError, SeatError
from shmcons.registers.updates import FENCE_ORDERS, LOAD_ORDERS, SEQ_CST, STORE_ORDERS, check_order

ENGINE = "interpreted"

_WORD = 2**64 - 1
_yield_cpu = getattr(os, "sched_yield", lambda: time.sleep(0))  # on Windows, that is the call for it


class Tap:
    """Stands between a port and its memory, to trace, delay or schedule each access."""

    def load(self, address: int) -> int:
        raise NotImplementedError

    def store(self, address: int, word: int) -> int:
        raise NotImplementedError

    def fence(self) -> int:
        raise NotImplementedError

    def below(self, bound: int) -> int:
        raise NotImplementedError

    def note_fallback(self) -> int:
        raise NotImplementedError


class _Revoked:
    """Takes the place of a port's words, so that no source line lies between the test and the access."""

    def __init__(self, reason: str) -> None:
        self.reason = reason

    def __getitem__(self, *_: int) -> int:
        raise SeatError(self.reason)

    __setitem__ = __getitem__


class Port:
    """One process's access to 64-bit registers: those of `memory`, or `size` of them behind a `tap`."""

    def __init__(self, memory: Any = None, seed: int = 0, *, tap: Tap | None = None, size: int = 0) -> None:
        self.steps = 0
        """Loads and stores so far."""
        self._state = seed & _WORD
        self._tap = tap
        self._origin = 0
        self._words: Any = None
        self.size = size
        if tap is None:
            octets = memoryview(memory).cast("B")
            self.size = len(octets) // 8
            # Assigning an item is one 8-byte move. struct.pack_into would zero the word first.
            self._words = octets[: 8 * self.size].cast("Q")
            self._private_lock = threading.Lock()

    def load(self, address: int, order: str | None = None) -> int:
        if order is not None:
            check_order(order, LOAD_ORDERS)
        address = self._locate(address)
        self.steps += 1
        return self._words[address] if self._tap is None else self._tap.load(address)

    def load_any(self, first: int, count: int) -> int:
        """A random one of `count` registers. Compiled, this is the sampling loops' fast path."""
        return self.load(first + self.below(count))

    def store(self, address: int, word: int, order: str | None = None) -> None:
        if order is not None:
            check_order(order, STORE_ORDERS)
        address = self._locate(address)
        if type(word) is not int or not 0 <= word <= _WORD:
            word = whole("a word", word, 0, _WORD)
        self.steps += 1
        if self._tap is not None:
            self._tap.store(address, word)
        else:
            self._words[address] = word
        if order == SEQ_CST:
            self.fence()

    def fence(self, order: str | None = None) -> None:
        """Make this process's earlier stores visible before its later loads.

        Only a `seq_cst` fence does. A port's accesses keep every other order by themselves.
        """
        if order is not None and check_order(order, FENCE_ORDERS) != SEQ_CST:
            return
        if self._tap is None:
            # Nobody else has this lock. Taking it runs a locked instruction, which on x86-64 is a fence.
            # scripts/ports/fence.py finds that instruction by single-stepping.
            with self._private_lock:
                pass
        else:
            self._tap.fence()

    def below(self, bound: int) -> int:
        """A private random number in [0, bound)."""
        if type(bound) is not int or not 0 < bound < 2**63:
            bound = whole("a bound", bound, 1, 2**63 - 1)
        if self._tap is not None:
            return self._tap.below(bound)
        self._state = state = (self._state + 0xA0761D6478BD642F) & _WORD
        product = state * (state ^ 0xE7037ED1A0B428DB)
        return (((product >> 64) ^ (product & _WORD)) * bound) >> 64

    def note_fallback(self) -> None:
        """Tell the instruments that this process has left the main path. It touches no register."""
        if self._tap is not None:
            self._tap.note_fallback()

    def shift(self, words: int) -> None:
        """Move address 0, so that one protocol object can serve many instances in a block."""
        if not -self._origin <= words <= self.size:
            raise ValueError(f"a shift of {words} words leaves the memory")
        self._origin += words
        self.size -= words

    def revoke(self, reason: str) -> None:
        """From now on, a load or store of real memory raises SeatError with the first reason given.

        Another thread may revoke a port that interpreted code is using, but not a compiled protocol's.
        """
        if not isinstance(self._words, _Revoked):
            self._words = _Revoked(reason)

    def nanoseconds(self) -> int:
        """For taps; no protocol reads the time."""
        return time.perf_counter_ns()

    def yield_cpu(self) -> None:
        """For taps; no protocol yields."""
        _yield_cpu()

    def _locate(self, address: int) -> int:
        if type(address) is not int or not 0 <= address < self.size:
            address = whole("an address", address, 0, self.size - 1)
        return self._origin + address


class Proposer:
    """A binary consensus object. Compiled, `decide` is plain C and `propose` runs it without the GIL."""

    def decide(self, port: Port, bit: int, seat: int) -> int:
        raise NotImplementedError

    def propose(self, port: Port, bit: int, seat: int) -> int:
        return self.decide(port, bit, seat)


def check_machine() -> None:
    """Refuse to share memory where this engine's loads and stores are not ordered."""
    if sys.maxsize < 2**32:  # the next test asks about the machine, and not this Python
        raise IncompleteError("a 32-bit Python tears 64-bit words; use a 64-bit one")
    if platform.machine() not in ("x86_64", "AMD64"):
        raise IncompleteError(
            "the interpreted engine is sound on x86-64 only; build the compiled one with 'pip install .'"
        )
    if not getattr(sys, "_is_gil_enabled", lambda: True)():
        raise IncompleteError(
            "the interpreted engine needs the GIL; build the compiled one with 'pip install .'"
        )


def is_aligned(memory: Any) -> bool:
    return ctypes.addressof(ctypes.c_char.from_buffer(memory)) % 8 == 0
