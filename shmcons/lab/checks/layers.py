"""The layers above binary consensus, over instances that decide in one atomic step."""

from collections.abc import Hashable
from dataclasses import dataclass

from shmcons.checker.graph import call
from shmcons.checker.system import Role, Snapshot, System
from shmcons.errors import ViolationError
from shmcons.lab.checks.race import proposers
from shmcons.lab.checks.scenario import ANY, EACH_BIT_WINS, Scenario, consensus, observer
from shmcons.protocols.binary.cells import EMPTY, ZERO
from shmcons.protocols.binary.observed import Decided
from shmcons.protocols.values.reduction import Reduction
from shmcons.registers.layout import Layout
from shmcons.registers.port import Port

_UNSEEN = "a decision has been returned, and a later peek finds none"


class AtomicInstances:
    """Registers that keep the first word to reach them."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout

    def lay_out(self, count: int) -> "AtomicInstances":
        self.region = self.layout.add("INSTANCE", count)
        return self

    def __call__(self, port: Port, instance: int, bit: int, seat: int) -> int:
        port.store(self.region.start + instance, ZERO + bit)
        port.fence()
        return port.load(self.region.start + instance) - ZERO

    def land(self, words: list[int], address: int, word: int) -> None:
        if words[address] == EMPTY or not self.region.start <= address < self.region.stop:
            words[address] = word

    def have_decided(self, snapshot: Snapshot) -> bool:
        return all(snapshot.words[self.region.start : self.region.stop])


def decided(procs: int) -> Scenario:
    layout = Layout()
    instances, observed = AtomicInstances(layout).lay_out(1), Decided(procs, layout)

    def propose(port: Port, bit: int, seat: int) -> int:
        decision = instances(port, 0, bit, seat)
        observed.publish(port, decision, seat)
        return decision

    def judge(snapshot: Snapshot) -> str | None:
        if snapshot.returned and observed.peek(observer(snapshot)) is None:
            return _UNSEEN
        return consensus(snapshot)

    seats = [[*roles, Role(observed.peek, "peeks")] for roles in proposers(procs, propose)]
    system = System(seats, (0,) * layout.words, restarts=ANY, land=instances.land)
    return Scenario(system, layout.regions, judge, EACH_BIT_WINS)


@dataclass(frozen=True)
class Reply:
    value: bytes
    won: bool

    def __str__(self) -> str:
        return f"{self.value!r}{', and has won' * self.won}"


def reduction(procs: int, length: int, restarts: float, peeks: bool = False) -> Scenario:
    """A seat's first holder proposes a letter `length` times over, and its successors the capital."""
    layout = Layout()
    instances = AtomicInstances(layout)
    protocol = Reduction(procs, layout, length, instances.lay_out)
    firsts = [bytes([ord("a") + seat]) * length for seat in range(procs)]
    seconds = [value.upper() for value in firsts]

    def propose(port: Port, value: bytes, seat: int) -> Reply:
        reply = Reply(*protocol.propose(port, value, seat))
        if reply.won and reply.value != value:
            raise ViolationError("a call has won, and another's value was decided")
        return reply

    def peek(port: Port) -> Hashable:
        value = protocol.peek(port)
        return None if value is None else Reply(value, False)

    def roles(values: list[bytes]) -> list[list[Role]]:
        return [
            [Role(call(propose, value, seat), f"proposes {value!r}"), *[Role(peek, "peeks")] * peeks]
            for seat, value in enumerate(values)
        ]

    def judge(snapshot: Snapshot) -> str | None:
        replies = _replies(snapshot)
        values = sorted({reply.value for reply in replies})
        if len(values) > 1:
            return f"agreement is broken: both {values[0]!r} and {values[1]!r} were decided"
        if values and values[0] not in firsts + seconds:
            return f"validity is broken: nobody proposed {values[0]!r}"
        if sum(reply.won for reply in replies) > 1:
            return "two calls have won"
        if values and (seen := protocol.peek(observer(snapshot))) != values[0]:
            if seen is None:
                return _UNSEEN
            return f"agreement is broken: {values[0]!r} was returned, and a peek finds {seen!r}"
        return None

    def winners(snapshot: Snapshot) -> list[bytes]:
        return [reply.value for reply in _replies(snapshot) if reply.won]

    sometimes = {
        "the shortcut decides": lambda snapshot: winners(snapshot) and not instances.have_decided(snapshot),
        "the last seat wins in the instances": lambda snapshot: (
            firsts[-1] in winners(snapshot) and instances.have_decided(snapshot)
        ),
    }
    if restarts:
        sometimes["a successor wins"] = lambda snapshot: seconds[0] in winners(snapshot)
    system = System(
        roles(firsts), (0,) * layout.words, restarts=restarts, heirs=roles(seconds), land=instances.land
    )
    return Scenario(system, layout.regions, judge, sometimes)


def _replies(snapshot: Snapshot) -> list[Reply]:
    return [reply for reply in (*snapshot.earlier, *snapshot.results) if isinstance(reply, Reply)]
