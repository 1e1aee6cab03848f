"""A simulation's registers, and each seat's store buffer in front of them.

Under TSO a store waits in its seat's buffer until it *lands*. Sequential consistency is the same with buffers
that hold nothing.
"""

from collections.abc import Callable, Sequence

from shmcons.registers.layout import Region, initial_words
from shmcons.registers.port import Port
from shmcons.registers.store_buffer import StoreBuffer, forwarded, next_to_land, with_store

CAPACITIES = {"sc": 0, "tso": 56}  # as on recent x86-64 cores


class Memory:
    def __init__(self, model: str, regions: Sequence[Region], procs: int) -> None:
        if not isinstance(model, str) or model not in CAPACITIES:
            raise ValueError(f"to simulate, memory must be 'sc' or 'tso', not {model!r}")
        self.capacity = CAPACITIES[model]
        self.raw = bytearray(8 * regions[-1].stop if regions else 0)
        for address, word in initial_words(regions):
            memoryview(self.raw).cast("Q")[address] = word
        self.words = Port(self.raw)
        self.buffers: list[StoreBuffer] = [()] * procs
        self.buffered: list[int] = []
        """The seats whose buffers are not empty."""
        self.on_landing: Callable[[int, int, int], object] | None = None
        """Told the seat, the address and the word, before it lands."""
        self.on_write: dict[int, dict[int, Callable[[], object]]] = {}
        """By address and seat: what to call after a write."""

    def is_buffering(self, seat: int) -> bool:
        return self.capacity > 0 and len(self.buffers[seat]) > 0

    def last_buffered(self, seat: int) -> int:
        """The address of the seat's newest store. A fence is shown to the scheduler as pending there."""
        return self.buffers[seat][-1][0]

    def load(self, seat: int, address: int) -> int:
        """A seat sees its own latest store, even one that has not landed."""
        if self.is_buffering(seat):
            word = forwarded(self.buffers[seat], address)
            if word is not None:
                return word
        return self.words.load(address)

    def store(self, seat: int, address: int, word: int) -> int:
        if not self.capacity:
            return self.write(address, word)
        if not self.buffers[seat]:
            self.buffered.append(seat)
        self.buffers[seat] = with_store(self.buffers[seat], address, word)
        if len(self.buffers[seat]) > self.capacity:
            self.land(seat)
        return 0

    def write(self, address: int, word: int) -> int:
        """Past every buffer."""
        self.words.store(address, word)
        if self.on_write and address in self.on_write:
            for callback in list(self.on_write[address].values()):
                callback()
        return 0

    def land(self, seat: int) -> None:
        """The seat's oldest store."""
        (address, word), self.buffers[seat] = next_to_land(self.buffers[seat])
        if not self.buffers[seat]:
            self.buffered.remove(seat)
        if self.on_landing is not None:
            self.on_landing(seat, address, word)
        self.write(address, word)

    def flush(self, seat: int) -> None:
        while self.buffers[seat]:
            self.land(seat)

    def settle(self) -> bytes:
        """Land every store, and give the final words."""
        for seat in list(self.buffered):
            self.flush(seat)
        return bytes(self.raw)
