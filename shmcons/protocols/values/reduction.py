"""Agreement on any bytes, from consensus on small numbers.

Each caller publishes its value at its seat, where it never changes, so it is enough to agree on a seat.
That takes an instance of consensus for each digit of a seat's number: one in all if an instance takes any
seat, and one for each bit if it is binary. A caller always holds a candidate: a published seat whose low
digits are those decided so far.

In front stands a shortcut for a caller that meets nobody. A splitter lets at most one call, ever, store
FIRST. That call then loads CONTESTED, while every other stores CONTESTED and then loads FIRST. So if it
finds no contest, all who enter the instances hold its seat, they can decide no other, and it need not run
them. The shortcut has no loop, and a call that dies in it only sends the others through the instances.

Every caller touches the same few registers here: the paper's contention bound covers only the instances.
"""

import math
from collections.abc import Callable

from shmcons.errors import ViolationError
from shmcons.protocols.binary.cells import EMPTY
from shmcons.protocols.values.outcomes import Outcomes
from shmcons.registers.layout import Layout
from shmcons.registers.payload import store_bytes
from shmcons.registers.port import Port

ProposeDigit = Callable[[Port, int, int, int], int]
"""(port, instance, digit, seat) -> the digit that this instance decides."""


class Reduction:
    """`slots` independent decisions. `lay_out_instances(count)` gives the instances for them all.

    An instance takes numbers below `values`, which is 2, or else at least `procs`.
    """

    def __init__(
        self,
        procs: int,
        layout: Layout,
        max_bytes: int,
        lay_out_instances: Callable[[int], ProposeDigit],
        slots: int = 1,
        values: int = 2,
    ) -> None:
        self.procs = procs
        self.slots = slots
        if 2 < values < procs:
            raise ValueError(f"an instance of {values} values cannot choose among {procs} seats")
        self.digit_bits = (values - 1).bit_length()
        self.digits = math.ceil((procs - 1).bit_length() / self.digit_bits)
        self.latest = layout.add("LATEST", slots, stage="shortcut").start  # seat + 1
        self.door = layout.add("DOOR", slots, stage="shortcut").start
        self.first = layout.add("FIRST", slots, stage="shortcut").start  # seat + 1
        self.contested = layout.add("CONTESTED", slots, stage="shortcut").start
        self.outcomes = Outcomes(procs, layout, max_bytes, slots)
        self.decided, self.published = self.outcomes.decided, self.outcomes.published
        self.propose_digit = lay_out_instances(slots * self.digits)

    def propose(self, port: Port, value: bytes, seat: int, slot: int = 0) -> tuple[bytes, bool]:
        """The decided value, and whether this very call published it. `value` must fit `max_bytes`."""
        published_here = self.publish(port, value, seat, slot)
        winner = seat if self.is_uncontested(port, seat, slot) else self.contest(port, seat, slot)
        port.store(self.decided + slot, winner + 1)
        port.fence()  # DECIDED before any load by one who saw this return; mutant reduction-no-decided-fence
        return self.value_of(port, winner, slot), published_here and winner == seat

    def peek(self, port: Port, slot: int = 0) -> bytes | None:
        """The decided value, or None if no call has returned yet. It needs no seat."""
        return self.outcomes.peek(port, slot)

    def publish(self, port: Port, value: bytes, seat: int, slot: int) -> bool:
        """False if an earlier holder of the seat has published: this call then proposes that value."""
        if self.has_published(port, seat, slot):
            return False
        record = seat * self.slots + slot
        store_bytes(port, self.outcomes.place_of(record, len(value)), value)
        port.store(self.published + record, len(value) + 1)  # stores become visible in order
        return True

    def has_published(self, port: Port, seat: int, slot: int) -> bool:
        return port.load(self.published + seat * self.slots + slot) != EMPTY

    def value_of(self, port: Port, seat: int, slot: int) -> bytes:
        return self.outcomes.value_of(port, seat, slot)

    def is_uncontested(self, port: Port, seat: int, slot: int) -> bool:
        port.store(self.latest + slot, seat + 1)
        port.fence()  # LATEST before the load of DOOR; mutant reduction-no-latest-fence
        if port.load(self.door + slot) != EMPTY:
            return False
        port.store(self.door + slot, 1)
        port.fence()  # DOOR before the load of LATEST; mutant reduction-no-door-fence
        if port.load(self.latest + slot) != seat + 1:
            return False
        port.store(self.first + slot, seat + 1)
        port.fence()  # FIRST before the load of CONTESTED; mutant reduction-no-first-fence
        return port.load(self.contested + slot) == EMPTY

    def contest(self, port: Port, seat: int, slot: int) -> int:
        """The winning seat, digit by digit."""
        port.store(self.contested + slot, 1)
        port.fence()  # CONTESTED before the load of FIRST; mutant reduction-no-contested-fence
        first = port.load(self.first + slot)
        candidate = seat if first == EMPTY else self.outcomes.seat_in(first)
        for place in range(self.digits):
            decided = port.load(self.decided + slot)
            if decided != EMPTY:
                return self.outcomes.seat_in(decided)
            shift = place * self.digit_bits
            own = (candidate >> shift) % (1 << self.digit_bits)
            digit = self.propose_digit(port, slot * self.digits + place, own, seat)
            if digit != own:
                pattern = candidate + (digit - own << shift)
                candidate = self.find_published(port, pattern, shift + self.digit_bits, slot)
        return candidate

    def find_published(self, port: Port, pattern: int, low_bits: int, slot: int) -> int:
        """A published seat that ends like `pattern`. Whoever proposed the decided digit was holding one."""
        stride = 1 << low_bits
        for seat in range(pattern % stride, self.procs, stride):
            if self.has_published(port, seat, slot):
                return seat
        raise ViolationError("validity is broken: an instance decided a digit that nobody proposed")


class Instances:
    """`count` copies of one protocol that was laid out from address 0 in `words` registers."""

    def __init__(
        self, layout: Layout, count: int, words: int, propose: Callable[[Port, int, int], int]
    ) -> None:
        self.start = layout.add("INSTANCE", count, words, stage="instances").start
        self.words = words
        self.propose = propose

    def __call__(self, port: Port, instance: int, digit: int, seat: int) -> int:
        origin = self.start + instance * self.words
        port.shift(origin)
        try:
            return self.propose(port, digit, seat)
        finally:
            port.shift(-origin)
