"""The memory of C, C++ and Rust. There is one cell, and it holds the whole machine of views.py."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

from shmcons.algorithms.events import LAP
from shmcons.checker.graph import Graph, Node
from shmcons.checker.models.base import REPEATS, Buffer, Effect, MemoryModel, Offer
from shmcons.checker.models.forgetting import forget_before, tidied
from shmcons.checker.models.views import Message, Thread, ViewMachine
from shmcons.checker.requests import ATOMIC, EVENT, FENCE, LOAD, MARKS, RETURN, STORE, Action, Request
from shmcons.checker.system import System
from shmcons.registers.updates import COMPARE_AND_SWAP

_ACQUIRING, _RELEASING = ("acquire", "acq_rel"), ("release", "acq_rel")


class _Outcome(NamedTuple):
    machine: ViewMachine
    action: Action
    met: Message | None = None
    """The store that it loads, or that it puts its own after."""
    lags: bool = False
    """Whether a later one is there already."""
    stored: int | None = None


class C11(MemoryModel):
    def __init__(self, system: System, graph: Graph) -> None:
        super().__init__(system, graph)
        self.cells = 1
        self._tidied = lru_cache(1 << 14)(partial(tidied, initial=self.initial_words))
        self._start = ViewMachine((), (Thread(),) * system.setup.procs)

    def initial(self, cell: int) -> ViewMachine:
        return self._start

    def word(self, read: Callable[[int], Any], address: int) -> int:
        history: Sequence[Message] = read(0).history(address)
        return history[-1].word if history else self.initial_words.get(address, 0)

    def words(self, cells: Sequence[Any]) -> tuple[int, ...]:
        return tuple(self.word(cells.__getitem__, address) for address in range(self.system.setup.words))

    def offers(self, seat: int, node: Node, buffer: Buffer) -> list[Offer]:
        is_offered = node.kind in (LOAD, STORE, ATOMIC, FENCE)
        return [Offer(0, partial(self._effects, seat, node))] if is_offered else []

    def older_stores(self, steps: Sequence[tuple[int, Effect]]) -> dict[int, int | None]:
        """The search forgets which step made a store. So we find a way through again, and keep that."""
        unvisited: list[tuple[int, ViewMachine, dict[int, int | None]]] = [(0, self._start, {})]
        seen = set()
        while True:
            index, machine, older = unvisited.pop()
            if index == len(steps):
                return older
            seat, effect = steps[index]
            assert effect.request is not None
            for outcome in reversed(list(self._outcomes(machine, seat, effect.request, origin=index))):
                fits = (outcome.action, outcome.lags) == (effect.action, effect.lags_at is not None)
                if fits and (index, outcome.machine) not in seen:
                    seen.add((index, outcome.machine))
                    more = {index: outcome.met.origin} if outcome.met and outcome.lags else {}
                    unvisited.append((index + 1, outcome.machine, older | more))

    def _effects(self, seat: int, node: Node, before: ViewMachine) -> Iterator[Effect]:
        for machine, action, met, lags, stored in self._outcomes(before, seat, node.request):
            reply = met.word if met and node.kind != STORE else None
            if not self.system.restarts and self._has_only_to_return(self.graph.after(node, reply)):
                machine = machine.with_thread(seat, Thread(has_ended=True))
            machine = self._tidied(machine)
            if stored is not None:
                machine = self._bounded(machine, node, stored)
            is_news = stored not in (None, reply) and not lags
            lags_at, changes = (node.operand if is_so else None for is_so in (lags, is_news))
            yield Effect(action, (), reply, (0, machine), lags_at, changes, node.request)

    def _outcomes(
        self, machine: ViewMachine, seat: int, request: Request, origin: int | None = None
    ) -> Iterator[_Outcome]:
        kind, address, value, order = request
        if kind == FENCE:
            yield from (_Outcome(each, (FENCE, None, None)) for each in machine.fence(seat))
            return
        history = machine.history(address) or (Message(self.initial_words.get(address, 0)),)
        machine, order = machine.with_history(address, history), value.order if kind == ATOMIC else order
        for place in machine.places_to_load(seat, address):
            met, after = history[place], machine
            if kind != STORE:
                after = after.load(seat, address, place, acquires=order in _ACQUIRING)
            stored = _word_stored(request, met.word)
            if stored is not None:
                if not machine.has_room_after(address, place):
                    continue
                new = Message(stored, is_glued=kind == ATOMIC, origin=origin)
                after = after.store(seat, address, place, new, releases=order in _RELEASING)
            shown = {LOAD: met.word, STORE: value, ATOMIC: (value, met.word)}[kind]
            yield _Outcome(after, (kind, address, shown), met, place + 1 < len(history), stored)

    def _bounded(self, machine: ViewMachine, node: Node, word: int) -> ViewMachine:
        """A loop can store for ever while another thread stands still. That one then misses the oldest."""
        repeats = [place for place, store in enumerate(machine.history(node.operand)) if store.word == word]
        if len(repeats) <= REPEATS or not self.graph.is_in_a_loop(node):
            return machine
        self.cut_off += 1
        return self._tidied(forget_before(machine, node.operand, repeats[0] + 1))

    def _has_only_to_return(self, node: Node) -> bool:
        passed = set()
        while (node.kind in MARKS or (node.kind == EVENT and node.value[0] != LAP)) and node not in passed:
            passed.add(node)
            node = self.graph.after(node)
        return node.kind == RETURN


def _word_stored(request: Request, old: int) -> int | None:
    """A compare-and-swap that fails is only a load."""
    kind, _, value, _ = request
    if kind == LOAD or (
        kind == ATOMIC and value.instruction == COMPARE_AND_SWAP and old != value.operands[0]
    ):
        return None
    word: int = value if kind == STORE else value.apply(old)
    return word
