"""Builds each process's transition system: a graph of its requests, grown as the search needs it.

A running function cannot be copied. So to learn what a process does after some reply, we run it again from
the start, feed it the replies that led there, and stop it a little further on. If its fingerprint there is
one that we have seen, it is at that node again, and the graph has a join or a cycle. If not, the node is new.
"""

from collections.abc import Container, Hashable, Iterable, Iterator
from typing import Any

from shmcons.algorithms.events import LAP
from shmcons.checker.fingerprint.process import Fingerprints
from shmcons.checker.isolation.guard import guard_processes
from shmcons.checker.probe import Anchors, Line, Probe
from shmcons.checker.replay import History, is_a_lap
from shmcons.checker.requests import ATOMIC, CUT_OFF, EVENT, LOAD, RAISE, RETURN, TOO_LONG, Request
from shmcons.checker.system import DEFAULT_LIMITS, Capped, Limits, Program, System

# The time that long, branching histories can take is bounded too, in replayed steps.
_REPLAYED_STEPS_PER_STATE = 10
_STEPS_PER_REPLAY = 20

_STEPS_PER_NEW_WORD = 3  # in the quickest lap that counts: a load, a compare-and-swap and a return
MANY_WORDS = 40
"""An access that has met fewer is not suspected of a register that keeps growing."""

_NO_ANCHORS: Anchors = {}


class Node:
    """A process that is about to make a request, or has ended."""

    __slots__ = (
        "anchors",
        "depth",
        "has_fingerprint",
        "is_hidden",
        "kind",
        "next",
        "operand",
        "parent",
        "program",
        "reply",
        "request",
        "value",
    )  # fmt: skip

    def __init__(self, request: Request, program: Program) -> None:
        self.request, self.program = request, program
        self.kind, self.operand, self.value, _ = request
        self.next: dict[int | None, Node] = {}
        """By reply; None for a request that has none."""
        self.parent: Node | None = None
        self.reply: int | None = None
        """The node and the reply that first led here."""
        self.depth = 0
        self.has_fingerprint = self.is_hidden = False
        self.anchors = _NO_ANCHORS

    def history(self, reply: int | None = None) -> History:
        """The first way that was found to this node, and then `reply`."""
        requests, replies = [], [reply]
        node: Node | None = self
        while node is not None:
            requests.append(node.request)
            replies.append(node.reply)
            node = node.parent
        return History(self.program, requests[::-1], [each for each in reversed(replies) if each is not None])


class Graph:
    """It depends on no memory model and on no faults, so searches that differ only in those can share it."""

    def __init__(self, system: System, limits: Limits) -> None:
        self.system, self.limits, self.max_steps = system, limits, limits.steps
        self.guard = guard_processes(system.setup)
        self.fingerprints = Fingerprints(self.guard.shared)
        self.roots: dict[Program, Node] = {}
        self.replayed = 0
        self.has_joins = False
        self.deepest: Node | None = None
        self.widest: Node | None = None
        """The access that has had the most different replies."""
        self._max_replayed = _REPLAYED_STEPS_PER_STATE * max(limits.states, DEFAULT_LIMITS.states)
        self._probes = 0
        self._by_fingerprint: dict[Hashable, Node] = {}
        self._last_lines: dict[Hashable, Line] = {}
        self._tails: dict[Hashable, Node] = {}
        self._on_cycles: set[Node] = set()

    def root(self, program: Program) -> Node:
        if program not in self.roots:
            self.roots[program] = self._grow(History(program), None, None)
        return self.roots[program]

    def after(self, node: Node, reply: int | None = None) -> Node:
        if reply not in node.next:
            node.next[reply] = (
                self.root(node.program)
                if is_a_lap(node.request)
                else self._grow(node.history(reply), node, reply)
            )
            if node.kind in (LOAD, ATOMIC) and len(node.next) > len(self.widest.next if self.widest else ()):
                self.widest = node
        return node.next[reply]

    def check_growth(self, run: Iterable[object]) -> None:
        """A loop that counts in a register comes round, but each lap costs a replay.

        `run` has an item for each step of a shortest way to where the search stands.
        """
        most_words = max(self.max_steps // _STEPS_PER_NEW_WORD, MANY_WORDS)
        is_wide = self.widest is not None and len(self.widest.next) > most_words
        if is_wide and any(index >= self.max_steps for index, _ in enumerate(run)):
            raise self.limits.too_many_steps()

    def is_in_a_loop(self, start: Node) -> bool:
        """As far as the graph has grown."""
        if start not in self._on_cycles and start in reachable_from(start.next.values()):
            self._on_cycles.add(start)
        return start in self._on_cycles

    def makes(self, kinds: Container[str]) -> bool:
        """Whether some process has been seen to make a request of one of these kinds."""
        return any(node.kind in kinds for node in reachable_from(self.roots.values()))

    def _grow(self, history: History, parent: Node | None, reply: int | None) -> Node:
        anchors, follows_lines = (parent.anchors, parent.is_hidden) if parent else (_NO_ANCHORS, False)
        probe = self._probe(history, anchors, follows_lines)
        if probe.is_hidden and not follows_lines:
            probe = self._probe(history, anchors, follows_lines=True)
        *before, last = probe.requests[len(history.requests) :]
        if last.kind in (RETURN, RAISE):  # no later replay would test that an ending is deterministic
            self._compare(probe.requests, self._probe(history, anchors, False).requests)

        # From the last request back. Histories with the same stores left to make share their nodes.
        node, is_new = self._stop(last, history.program, probe)
        new_nodes = [node] * is_new
        for request in reversed(before):
            node, is_new = self._tail(request, node, history.program)
            new_nodes += [node] * is_new
        for each in reversed(new_nodes):
            each.parent, each.reply, each.depth = parent, reply, parent.depth + 1 if parent else 0
            parent, reply = each, None
        if new_nodes and (self.deepest is None or _rank(new_nodes[0]) > _rank(self.deepest)):
            self.deepest = new_nodes[0]
        return node

    def _stop(self, request: Request, program: Program, probe: Probe) -> tuple[Node, bool]:
        """The node where a probe stopped, and whether it is new."""
        if request.kind == RETURN and self.system.forever and request.value is not CUT_OFF:
            return self._tail(Request(EVENT, None, (LAP, request.value)), program, program)
        if request.kind == RETURN:
            return self._tail(request, _types_in(request.value), program)
        key = probe.key, self.system.forever and program  # a lap ends by starting its program again
        if key in self._by_fingerprint:
            self.has_joins = True
            return self._by_fingerprint[key], False
        node = Node(request, program)
        node.is_hidden, node.anchors = probe.is_hidden, probe.anchors or _NO_ANCHORS
        if probe.key is not None:
            node.has_fingerprint = True
            self._by_fingerprint[key] = node
        return node, True

    def _tail(self, request: Request, rest: Any, program: Program) -> tuple[Node, bool]:
        if (request, rest) in self._tails:
            return self._tails[request, rest], False
        node = self._tails[request, rest] = Node(request, program)
        if isinstance(rest, Node):
            node.next[None] = rest
        return node, True

    def _probe(self, history: History, anchors: Anchors, follows_lines: bool) -> Probe:
        self.limits.check_time()
        self._probes += 1
        arguments = self.system, history, self.max_steps, self.guard, self.fingerprints, anchors, self._probes
        probe = self.guard.run(
            lambda: Probe(*arguments, self._last_lines).explore(follows_lines),
            again=lambda: Probe(*arguments, {}).explore(follows_lines=False),
        )
        self.replayed += _STEPS_PER_REPLAY + len(probe.requests)
        if self.replayed > self._max_replayed:
            raise Capped(f"replaying the programs took more than {self._max_replayed:,} steps", "max_states")
        self._compare(history.requests, probe.requests)
        return probe

    def _compare(self, first: Any, second: list[Request]) -> None:
        if first == second[: len(first)]:
            return
        for before, now in zip(first, second, strict=False):
            if before != now and not before.kind == now.kind == RAISE:
                raise ValueError(
                    f"{self.system.setup.name} is not deterministic: after the same replies it went on to "
                    f"{_describe(before)}, and another time to {_describe(now)}. Keep shared state in "
                    "registers, and take randomness from port.below"
                )


def reachable_from(starts: Iterable[Node]) -> Iterator[Node]:
    """As far as the graph has grown. The starts are among them."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for node in found:  # it grows meanwhile
        yield node
        found += set(node.next.values()) - seen
        seen.update(node.next.values())


def _types_in(result: Hashable) -> Hashable:
    """`True == 1`, but a judge can tell them apart."""
    if isinstance(result, frozenset):
        return frozenset((each, _types_in(each)) for each in result)
    return (type(result), *map(_types_in, result)) if isinstance(result, tuple) else type(result)


def _rank(node: Node) -> tuple[bool, int]:
    return node.kind == TOO_LONG, node.depth


def _describe(request: Request) -> str:
    return f"{request.kind}({', '.join(repr(detail) for detail in request[1:] if detail is not None)})"
