"""Turns a plain function of a port into a graph of its requests, grown as the search needs it.

A running function cannot be copied. So to learn what a program does after some reply, we run it again from
the start, feed it the replies that led there, and stop it at its next load or draw.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

from shmcons.checker.relay import RelayTap
from shmcons.registers.port import Port

LOAD, STORE, FENCE, DRAW = "load", "store", "fence", "draw"
RETURN, RAISE, CALL, TOO_LONG = "return", "raise", "call", "too long"

Program = Callable[[Port], Hashable]
Request = tuple[str, int | None, Any]  # kind, address or bound, value


@dataclass(frozen=True)
class Call:
    """The program `function(port, *arguments)`.

    A program that returns a Call goes on as that program and forgets its history, so all the ways of
    reaching one Call are one state. That is what keeps a loop finite.
    """

    function: Callable[..., Hashable]
    arguments: tuple[Hashable, ...]

    def __call__(self, port: Port) -> Hashable:
        return self.function(port, *self.arguments)


def call(function: Callable[..., Hashable], *arguments: Hashable) -> Call:
    return Call(function, arguments)


class History(NamedTuple):
    program: Program
    requests: tuple[Request, ...] = ()
    replies: tuple[int, ...] = ()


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
    def __init__(self, words: int, max_steps: int, max_replayed: int) -> None:
        self.words, self.max_steps, self.max_replayed = words, max_steps, max_replayed
        self.replayed = 0
        self.tails: dict[tuple[Request, Node | None], Node] = {}

    def root(self, program: Program) -> Node:
        return self._grow(History(program))

    def after(self, node: Node, reply: int | None = None) -> Node:
        if reply not in node.next:
            if reply is None:
                node.next[None] = self.root(node.value)
            else:
                program, requests, replies = node.history
                node.next[reply] = self._grow(History(program, requests, (*replies, reply)))
        return node.next[reply]

    def _grow(self, history: History) -> Node:
        requests = self._replay(history)
        known, history = len(history.requests), History(history.program, requests, history.replies)
        *writes, last = requests[known:]
        if last[0] in (LOAD, DRAW):
            node = Node(last, history)
        else:
            node = self._tail(last, None, history)
            self._replay(history)  # no later replay would test that this ending is deterministic
        for request in reversed(writes):
            node = self._tail(request, node, history)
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

    def _replay(self, history: History) -> tuple[Request, ...]:
        requests = _Playback(history.replies, self.max_steps).run(history.program, self.words)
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


class _Pause(BaseException):
    """Unwinds a program that needs a reply we do not have yet."""


class _Playback:
    def __init__(self, replies: tuple[int, ...], max_steps: int) -> None:
        self.replies = iter(replies)
        self.max_steps = max_steps
        self.requests: list[Request] = []
        self.paused = False

    def run(self, program: Program, words: int) -> tuple[Request, ...]:
        try:
            result = program(Port(tap=RelayTap(self), size=words))
            end: Request = (CALL if isinstance(result, Call) else RETURN, None, result)
        except _Pause:
            return tuple(self.requests)
        except (Exception, SystemExit) as error:
            end = (RAISE, None, error)
        return tuple(self.requests) if self.paused else (*self.requests, end)

    def load(self, address: int) -> int:
        return self._ask((LOAD, address, None))

    def store(self, address: int, word: int) -> None:
        self._note((STORE, address, word))

    def fence(self) -> None:
        self._note((FENCE, None, None))

    def below(self, bound: int) -> int:
        return self._ask((DRAW, bound, None))

    def _ask(self, request: Request) -> int:
        self._note(request)
        reply = next(self.replies, None)
        if reply is None:
            self.paused = True
            raise _Pause
        return reply

    def _note(self, request: Request) -> None:
        if not self.paused and len(self.requests) == self.max_steps:
            self.requests.append((TOO_LONG, None, None))
            self.paused = True
        if self.paused:  # also keeps out what a `finally` does while the program unwinds
            raise _Pause
        self.requests.append(request)


def _name(program: Program) -> str:
    return "the protocol" if isinstance(program, Call) else getattr(program, "__name__", "a program")


def _describe(request: Request) -> str:
    kind, *details = request
    return f"{kind}({', '.join(repr(detail) for detail in details if detail is not None)})"
