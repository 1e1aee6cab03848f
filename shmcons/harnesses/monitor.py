"""The monitor's links and its broadcast, as algorithms over the production classes."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from shmcons.algorithms.base import Judged, Standing
from shmcons.algorithms.port import AlgorithmPort
from shmcons.algorithms.setup import FAULTS
from shmcons.errors import BlockError
from shmcons.harnesses.common import observer
from shmcons.protocols.timeliness.broadcast import Broadcaster, Inbox
from shmcons.protocols.timeliness.links import Link, Receiver, Sender
from shmcons.protocols.timeliness.plan import MonitorPlan
from shmcons.protocols.timeliness.routes import originate, relay
from shmcons.registers.layout import Layout

_LATER = 100  # than any beat, so that all have arrived
_SUCCESSORS_TIME = 10


class Sent(NamedTuple):
    beats: tuple[int, ...]


class Drained(NamedTuple):
    drains: tuple[tuple[tuple[int, ...], int], ...]
    """The beats and the horizon of each drain."""

    @property
    def beats(self) -> list[int]:
        return [beat for beats, _ in self.drains for beat in beats]


class Links(Judged):
    """Seat 0 beats, the last seat drains, and any between relay. A beat is known by the time of its birth."""

    survives = ("kill", "stop")

    def __init__(
        self, procs: int, layout: Layout, capacity: int = 2, beats: int = 3, drains: int = 2
    ) -> None:
        self.beats, self.drains = beats, drains
        region = layout.add("LINK", procs - 1, Link(0, capacity, 1).words)
        self.links = [Link(region[hop, 0], capacity, 1) for hop in range(procs - 1)]
        self.sometimes = {
            "a ring wraps round": lambda standing: any(
                len(each.beats) > capacity for each in _drained(standing)
            ),
            "a full ring refuses a beat": lambda standing: (
                isinstance(sent := standing.results[0], Sent) and len(sent.beats) < beats
            ),
        }

    def inputs(self, seat: int, successor: bool) -> Sequence[Hashable]:
        return [_SUCCESSORS_TIME if successor else 0]

    def describe_input(self, input: Hashable) -> str:
        return "takes over" if input else "starts"

    def process(self, port: AlgorithmPort, seat: int) -> Sent | Drained | None:
        if seat == 0:
            sender, tail, accepted = Sender(port.raw, self.links[0]), self.links[0].start, []
            for now in range(port.input + 1, port.input + 1 + self.beats):
                before = port.load(tail)
                originate(sender, now)
                accepted += [now] * (port.load(tail) - before)
            return Sent(tuple(accepted))
        receiver = Receiver(port.raw, self.links[seat - 1])
        if seat == len(self.links):
            return Drained(tuple(_drain(receiver) for _ in range(self.drains)))
        onward = Sender(port.raw, self.links[seat])
        for _ in range(self.drains):
            relay(receiver, onward, _LATER)
        return None

    def judge(self, standing: Standing) -> str | None:
        for drained in _drained(standing):
            if any(first >= second for first, second in pairwise([0, *drained.beats])):
                return f"a link has doubled, reordered or made up a beat: {drained.beats}"
            if any(beats and beats[0] <= horizon for (_, horizon), (beats, _) in pairwise(drained.drains)):
                return "a link's horizon has vouched for a beat that had not been drained"
        sent, last = standing.results[0], standing.results[-1]
        if isinstance(sent, Sent) and isinstance(last, Drained) and standing.ended and standing.inputs == {0}:
            waiting, _ = _drain(Receiver(observer(standing), self.links[-1]))
            if len(self.links) == 1 and [*last.beats, *waiting] != list(sent.beats):
                return f"a link has lost a beat: it accepted {sent.beats}, and gave {[*last.beats, *waiting]}"
        return None


def _drain(receiver: Receiver) -> tuple[tuple[int, ...], int]:
    arrived, horizon = receiver.drain(_LATER)
    return tuple(payload[0] for _, _, _, payload in arrived), horizon


def _drained(standing: Standing) -> list[Drained]:
    return [each for each in standing.returned if isinstance(each, Drained)]


class Heard(NamedTuple):
    messages: tuple[tuple[int, bytes], ...] | None
    """Each with its position in the log; None if the log made no sense."""


class Broadcast(Judged):
    """Seat 0 fills a log that holds one message, again and again, while the others join, read and leave.

    A register stands for the kernel's lock on each seat. A message's one byte is its position.
    """

    survives = FAULTS

    def __init__(self, procs: int, layout: Layout, messages: int = 3, reads: int = 2) -> None:
        self.messages, self.reads = messages, reads
        self.plan = plan = MonitorPlan(procs, 1, 1, link_slots=1, log_words=2)
        layout.add("(board and links)", plan.ends.start)
        for region in plan.ends, plan.cursors, plan.logs:
            layout.add(region.name.upper(), *region.shape)
        self.held = layout.add("HELD", procs)
        self.sometimes = {
            "a member joins after the first message, and hears a later one": lambda standing: any(
                each.messages and each.messages[0][0] > 0 for each in _heard(standing)
            ),
            "a member hears two messages": lambda standing: any(
                len(each.messages or ()) > 1 for each in _heard(standing)
            ),
        }

    def process(self, port: AlgorithmPort, seat: int) -> Heard | None:
        port.store(self.held[seat], 1)
        member = Broadcaster(port.raw, self.plan, seat, lambda other: bool(port.load(self.held[other])))
        if seat == 0:
            for _ in range(self.messages):
                member.broadcast(bytes([port.load(self.plan.ends[0]) % 256]))
                member.deliver()
            return None
        inbox: Inbox = {}
        with suppress(BlockError):
            for _ in range(self.reads):
                member.deliver(inbox)
            port.store(self.held[seat], 0)
            return Heard(tuple((position, message) for (_, position), message in inbox.items()))
        return Heard(None)

    def judge(self, standing: Standing) -> str | None:
        for (messages,) in _heard(standing):
            if messages is None or any(message != bytes([position % 256]) for position, message in messages):
                return "a message was overwritten before a member had read it"
            if any(second - first != 2 for (first, _), (second, _) in pairwise(messages)):
                return "a member has missed a message"
        return None


def _heard(standing: Standing) -> list[Heard]:
    return [each for each in standing.returned if isinstance(each, Heard)]
