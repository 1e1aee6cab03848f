"""Turns a plain function of a port into a graph of its requests, grown as the search needs it.

A running function cannot be copied. So to learn what a process does after some reply, we run it again from
the start, feed it the replies that led there, and stop it a little further on. If its picture there is one
that we have seen, it is at that node again, and the graph has a join or a cycle. If not, the node is new.
"""

from collections.abc import Hashable, Iterable
from graphlib import CycleError, TopologicalSorter
from typing import Any

from shmcons.algorithms.events import LAP, RESPOND
from shmcons.algorithms.sight.pictures import Sight
from shmcons.checker.playback import History
from shmcons.checker.probe import Anchors, Line, Probe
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
        "anchors", "depth", "is_hidden", "is_pictured", "kind", "next", "operand", "parent", "program",
        "reply", "request", "value",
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
        self.is_pictured = self.is_hidden = False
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
        self.system, self.max_steps = system, limits.steps
        self.sight = Sight(system.setup.algorithm)
        self.roots: dict[Program, Node] = {}
        self.replayed = 0
        self.has_joins = False
        self.deepest: Node | None = None
        self.widest: Node | None = None
        """The access that has had the most different replies."""
        self._max_replayed = _REPLAYED_STEPS_PER_STATE * max(limits.states, DEFAULT_LIMITS.states)
        self._probes = 0
        self._pictured: dict[Hashable, Node] = {}
        self._last_lines: dict[Hashable, Line] = {}
        self._tails: dict[Hashable, Node] = {}
        self._on_cycles: set[Node] = set()

    def root(self, program: Program) -> Node:
        if program not in self.roots:
            self.roots[program] = self._grow(History(program), None, None)
        return self.roots[program]

    def after(self, node: Node, reply: int | None = None) -> Node:
        if reply not in node.next:
            is_a_lap = node.kind == EVENT and node.value[0] == LAP
            node.next[reply] = (
                self.root(node.program) if is_a_lap else self._grow(node.history(reply), node, reply)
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
            raise Capped(f"a program can take more than {self.max_steps:,} steps")

    def is_in_a_loop(self, start: Node) -> bool:
        """As far as the graph has grown."""
        seen, unvisited = set(), [start]
        while unvisited and start not in self._on_cycles:
            for node in unvisited.pop().next.values():
                if node is start:
                    self._on_cycles.add(start)
                elif node not in seen:
                    seen.add(node)
                    unvisited.append(node)
        return start in self._on_cycles

    def has_a_loop_in_a_call(self) -> bool:
        """Whether some process, given the right replies, can come round without returning from anything."""
        onward: dict[Node, list[Node]] = {}
        seen, unvisited = set(self.roots.values()), list(self.roots.values())
        while unvisited:
            node = unvisited.pop()
            unvisited += set(node.next.values()) - seen
            seen.update(node.next.values())
            if not (node.kind == EVENT and node.value[0] in (LAP, RESPOND)):
                onward[node] = list(node.next.values())
        try:
            TopologicalSorter(onward).prepare()
        except CycleError:
            return True
        return False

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
        if key in self._pictured:
            self.has_joins = True
            return self._pictured[key], False
        node = Node(request, program)
        node.is_hidden, node.anchors = probe.is_hidden, probe.anchors or _NO_ANCHORS
        if probe.key is not None:
            node.is_pictured = True
            self._pictured[key] = node
        return node, True

    def _tail(self, request: Request, rest: Any, program: Program) -> tuple[Node, bool]:
        if (request, rest) in self._tails:
            return self._tails[request, rest], False
        node = self._tails[request, rest] = Node(request, program)
        if isinstance(rest, Node):
            node.next[None] = rest
        return node, True

    def _probe(self, history: History, anchors: Anchors, follows_lines: bool) -> Probe:
        self._probes += 1
        probe = Probe(
            self.system, history, self.max_steps, self.sight, anchors, self._probes, self._last_lines
        )
        probe.explore(follows_lines)
        self.replayed += _STEPS_PER_REPLAY + len(probe.requests)
        if self.replayed > self._max_replayed:
            raise Capped(f"replaying the programs took more than {self._max_replayed:,} steps")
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


def _types_in(result: Hashable) -> Hashable:
    """`True == 1`, but a judge can tell them apart."""
    if isinstance(result, frozenset):
        return frozenset((each, _types_in(each)) for each in result)
    return (type(result), *map(_types_in, result)) if isinstance(result, tuple) else type(result)


def _rank(node: Node) -> tuple[bool, int]:
    return node.kind == TOO_LONG, node.depth


def _describe(request: Request) -> str:
    return f"{request.kind}({', '.join(repr(detail) for detail in request[1:] if detail is not None)})"
