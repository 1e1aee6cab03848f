"""Gossip's fallback for many values: a race for each bit of the value, from the lowest.

A process always holds a value that has entered, and whose low bits are those decided so far. If a race goes
against it, someone held such a value with the other bit. That one had marked it in ENTERED first, and stores
become visible in order, so it is there to be found.
"""

from collections.abc import Sequence

from shmcons.protocols.binary.cells import EMPTY, damaged
from shmcons.registers.port import Port, Proposer


class BitByBit(Proposer):
    """Decides bit `place`, and hands on to `rest` for the next. Compiled code can follow no list."""

    def __init__(self, entered: int, values: int, races: Sequence[Proposer], place: int = 0) -> None:
        self.entered = entered
        self.values = values
        self.place = place
        self.race = races[place]
        self.rest = BitByBit(entered, values, races, place + 1) if place + 1 < len(races) else None

    def decide(self, port: Port, value: int, seat: int) -> int:
        if self.place == 0:
            port.store(self.entered + value, 1)
        own = value >> self.place & 1
        if self.race.decide(port, own, seat) != own:
            value = self.find_entered(port, value ^ 1 << self.place)
        return value if self.rest is None else self.rest.decide(port, value, seat)

    def find_entered(self, port: Port, pattern: int) -> int:
        """A value that has entered, and that ends like `pattern` up to our bit."""
        stride = 2 << self.place
        value = pattern % stride
        while value < self.values:
            if port.load(self.entered + value) != EMPTY:
                return value
            value += stride
        raise damaged("ENTERED or ROUND")
