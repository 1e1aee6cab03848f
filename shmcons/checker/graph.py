"""Turns a plain function of a port into a graph of its requests, grown as the search needs it.

A running function cannot be copied. So to learn what a program does after some reply, we run it again from
the start, feed it the replies that led there, and stop it at its next question or junction.
"""

from collections import Counter
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from shmcons.algorithms.places import Place
from shmcons.checker.playback import (
    CALL,
    CHECKPOINT,
    DRAW,
    JUNCTIONS,
    LOAD,
    QUESTIONS,
    RAISE,
    TOO_LONG,
    WAIT,
    Call,
    Playback,
    Program,
    Request,
)
from shmcons.checker.playback import call as call

_LAPS = 3  # of one short cycle of requests and replies, after which we try whether it ever ends
_LONGEST_LAP = 16


class History(NamedTuple):
    program: Program
    requests: tuple[Request, ...] = ()
    replies: tuple[int, ...] = ()

    def since_junction(self) -> tuple[Request, ...]:
        """The requests that every run has just made, if it is at this history's node."""
        last = max((at for at, request in enumerate(self.requests) if request[0] in JUNCTIONS), default=-1)
        return self.requests[last + 1 :]


class Node:
    """A program that is about to make a request, or has ended."""

    __slots__ = ("history", "kind", "next", "operand", "value")

    def __init__(self, request: Request, history: History) -> None:
        self.kind, self.operand, self.value = request
        self.history = history
        self.next: dict[int | None, Node] = {}
        """By reply; None for a request that has none."""


class Capped(Exception):
    """The search has outgrown a limit."""


class Graph:
    def __init__(self, words: int, max_steps: int, max_replayed: int, cuts_spins: bool = False) -> None:
        self.words, self.max_steps, self.max_replayed = words, max_steps, max_replayed
        self.cuts_spins = cuts_spins
        self.replayed = 0
        self.tails: dict[tuple[Request, Node | None], Node] = {}
        self.junctions: dict[tuple[Program, Request], Node] = {}
        self.works_in_loops = False
        """Whether some cycle may do more than load. If none does, only a wait can last for ever."""
        self._other_ways: dict[Node, History] = {}
        self._longest: History | None = None
        self._longest_rank = False, 0

    @property
    def has_merged(self) -> bool:
        return bool(self._other_ways)

    def root(self, program: Program) -> Node:
        return self._grow(History(program))

    def after(self, node: Node, reply: int | None = None) -> Node:
        if reply not in node.next:
            program, requests, replies = node.history
            if node.kind == CALL:
                node.next[None] = self.root(node.value)
            else:
                node.next[reply] = self._grow(
                    History(program, requests, replies if reply is None else (*replies, reply))
                )
        return node.next[reply]

    def find_spin(self) -> Place | None:
        """After a cap: the line that the longest history keeps returning to, if there is one."""
        if self._longest is None:
            return None
        program, requests, replies = self._longest
        playback = Playback(replies, len(requests), self.max_steps, locate=True)
        playback.run(program, self.words)
        steps = list(zip(playback.places or (), playback.requests, strict=False))
        recent = steps[-len(self._longest.since_junction()) :]
        repeats = Counter(
            (place, request[:2]) for place, request in recent if place and request[0] in QUESTIONS
        )
        return next((place for (place, _), count in repeats.most_common(1) if count >= _LAPS), None)

    def audit(self) -> None:
        """Try each junction's promise: a second history that reached it must go on as the first does."""
        for junction, other in self._other_ways.items():
            first = junction.history
            for end in _ends(junction):
                replies = other.replies + end.replies[len(first.replies) :]
                playback = Playback(replies, len(other.requests), self.max_steps, locate=True)
                theirs = playback.run(other.program, self.words)[len(other.requests) :]
                for before, now in zip(end.requests[len(first.requests) :], theirs, strict=False):
                    if _gist(before) != _gist(now) and TOO_LONG not in (before[0], now[0]):
                        place = (playback.places or [None])[len(other.requests) - 1]
                        raise ValueError(_broken_promise(junction.kind, place, before, now))

    def _grow(self, history: History) -> Node:
        requests = self._replay(history, len(history.requests))
        known, history = len(history.requests), History(history.program, requests, history.replies)
        *writes, last = requests[known:]
        if last[0] in (CHECKPOINT, WAIT):
            node = self._junction(last, history)
        elif last[0] in QUESTIONS and not (self.cuts_spins and self._spins(history)):
            node = Node(last, history)
        elif last[0] in QUESTIONS:
            node = Node((TOO_LONG, None, None), history)
        else:
            node = self._tail(last, None, history)
            self._replay(history, known)  # no later replay would test that this ending is deterministic
        if _rank(node.kind, history) > self._longest_rank:
            self._longest, self._longest_rank = history, _rank(node.kind, history)
        for request in reversed(writes):
            node = self._tail(request, node, history)
        return node

    def _junction(self, request: Request, history: History) -> Node:
        node = self.junctions.setdefault((history.program, request), Node(request, history))
        if node.history is not history:
            self._other_ways[node] = history
            lap = history.requests[len(node.history.requests) : -1]
            self.works_in_loops |= node.kind == CHECKPOINT or any(kind != LOAD for kind, _, _ in lap)
        return node

    def _tail(self, request: Request, rest: Node | None, history: History) -> Node:
        """Histories that have the same stores left to make, and the same end, share their nodes."""
        try:
            node = self.tails.get((request, rest))
        except TypeError:
            raise TypeError(
                f"{_name(history.program)} returned {request[2]!r}; outcomes are a set, so return "
                "something hashable, such as a tuple"
            ) from None
        if node is None:
            node = self.tails[request, rest] = Node(request, history)
            if rest is not None:
                node.next[None] = rest
        return node

    def _spins(self, history: History) -> bool:
        """Whether it has just gone round a cycle a few times, and would go on doing so with those replies."""
        program, requests, replies = history
        asked = [request for request in history.since_junction()[:-1] if request[0] in QUESTIONS]
        if len(asked) < _LAPS:
            return False
        answered = list(zip(asked, replies[-len(asked) :], strict=True))
        for length in range(1, min(_LONGEST_LAP, len(asked) // _LAPS) + 1):
            lap = answered[-length:]
            if answered[-_LAPS * length :] == lap * _LAPS and answered[-(_LAPS + 1) * length :] != lap * (
                _LAPS + 1
            ):
                again = replies + replies[-length:] * (self.max_steps // length + 1)
                rest = Playback(again, len(requests), self.max_steps).run(program, self.words)[
                    len(requests) :
                ]
                self.replayed += len(rest)
                questions = {request for request in rest if request[0] in QUESTIONS}
                return (
                    rest[-1][0] == TOO_LONG
                    and questions <= set(asked[-length:])
                    and any(kind != DRAW for kind, _, _ in questions)
                )
        return False

    def _replay(self, history: History, known: int) -> tuple[Request, ...]:
        requests = Playback(history.replies, known, self.max_steps).run(history.program, self.words)
        self.replayed += len(requests)
        if self.replayed > self.max_replayed:
            raise Capped(f"replaying the programs took more than {self.max_replayed:,} steps")
        if requests[: len(history.requests)] != history.requests:
            for before, now in zip(history.requests, requests, strict=False):
                if before != now and not before[0] == now[0] == RAISE:
                    raise ValueError(
                        f"{_name(history.program)} is not deterministic: after the same replies it went on "
                        f"to {_describe(before)}, and another time to {_describe(now)}. Keep shared state "
                        "in registers, and take randomness from port.below"
                    )
        return requests


def _rank(kind: str, history: History) -> tuple[bool, int]:
    return kind == TOO_LONG, len(history.requests)


def _ends(junction: Node) -> Iterator[History]:
    """The longest histories from a junction that pass no other."""
    start = junction.history
    unvisited = [(junction, start.requests, start.replies)]
    while unvisited:
        node, requests, replies = unvisited.pop()
        if not node.next or (node.kind in JUNCTIONS and len(requests) > len(start.requests)):
            yield History(start.program, requests, replies)
            continue
        for reply, child in node.next.items():
            request = child.kind, child.operand, child.value
            unvisited.append((child, (*requests, request), replies if reply is None else (*replies, reply)))


def _gist(request: Request) -> Hashable:
    """Without what names a history, which differs by design."""
    kind, _, value = request
    return value[:3] if kind == CHECKPOINT else kind if kind in (WAIT, RAISE) else request


def _broken_promise(kind: str, place: Place | None, before: Request, now: Request) -> str:
    where = f" ({place.file}, line {place.line})" if place else ""
    ways = f"from there it went on to {_describe(before)}, and another time to {_describe(now)}"
    if kind == WAIT:
        return f"a failed try of wait_until{where} changes what the process does later: {ways}"
    return f"a checkpoint{where} leaves out something that the process uses later: {ways}. Pass it that too"


def _name(program: Program) -> str:
    return program.name if isinstance(program, Call) else getattr(program, "__name__", "a program")


def _describe(request: Request) -> str:
    kind, *details = request
    if kind in (CHECKPOINT, WAIT):
        return f"a {kind}"
    return f"{kind}({', '.join(repr(detail) for detail in details if detail is not None)})"
