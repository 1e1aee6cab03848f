"""C11 as a MemoryModel. A memory is a state of the stepper, a cell is one of its instructions, and what a
cell holds is what that instruction observes."""

from collections.abc import Sequence
from functools import cache, partial

from shmcons.checker.flat.flags import NOTHING
from shmcons.checker.flat.interning import Memories
from shmcons.checker.graph import Graph, Node
from shmcons.checker.models.base import Buffer, Effect, MemoryModel, Offer, Relations, StartAgain
from shmcons.checker.models.c11.translation import Observation, Record, Translator, record_of
from shmcons.checker.models.c11.usage import Usage
from shmcons.checker.requests import ATOMIC, FENCE, LOAD, RETURN, STORE, Request
from shmcons.checker.system import System


class C11(MemoryModel):
    def __init__(self, system: System, graph: Graph) -> None:
        super().__init__(system, graph)
        self._usage = Usage(graph)
        self._translator = self._new_translator()
        self.step = self._translator.stepper.step
        self._ends = [self._translator.add_end(seat) for seat in range(system.setup.procs)]
        self._instructions: dict[tuple[int, Request], tuple[int, list[Node]]] = {}
        """Each one's number, and the nodes that have it."""

    @property
    def cut_off(self) -> int:
        return self._translator.stepper.cut_off

    @property
    def judges_races(self) -> bool:
        return self._usage.has_plain_accesses

    def content(self, cell: int, number: int) -> int:
        return number

    def write(self, seat: int, effect: Effect | None, arrives_at: Node) -> tuple[int, int]:
        """A thread that has ended holds on to no old message. A successor would need its view."""
        return self._ends[seat] if arrives_at.kind == RETURN and not self.system.restarts else NOTHING, 0

    def word(self, memories: Memories, memory: int, address: int) -> int:
        return self._translator.latest_word(memory, address)

    def words(self, memories: Memories, memory: int) -> tuple[int, ...]:
        return tuple(self.word(memories, memory, address) for address in range(self.system.setup.words))

    def offers(self, seat: int, node: Node, buffer: Buffer) -> list[Offer]:
        if node.kind not in (LOAD, STORE, ATOMIC, FENCE):
            return []
        if not self._usage.admit(node.request):
            raise StartAgain
        if (seat, node.request) not in self._instructions:
            nodes: list[Node] = []
            # The graph grows, so we ask again for each longer run of equal stores.
            is_too_many = cache(lambda _: any(map(self.graph.is_in_a_loop, nodes)))
            self._instructions[seat, node.request] = (
                self._translator.add(seat, node.request, is_too_many),
                nodes,
            )
        number, nodes = self._instructions[seat, node.request]
        nodes.append(node)
        return [Offer(number, partial(self._effects, node.request))]

    def relate(self, steps: Sequence[tuple[int, Effect]]) -> Relations:
        """The search forgets which step made a store. So we find a way through again, and keep that."""
        translator = self._new_translator()
        instructions = [
            translator.add(seat, effect.request, origin=index)
            for index, (seat, effect) in enumerate(steps)
            if effect.request
        ]
        unvisited: list[tuple[int, list[Observation | None]]] = [(0, [])]
        seen = set()
        while len((path := unvisited.pop())[1]) < len(steps):
            state, observations = path
            index = len(observations)
            effect, found = steps[index][1], translator.stepper.step(state, instructions[index])
            assert effect.request is not None
            for number, following in reversed(list(zip(found[::2], found[1::2], strict=True))):
                observed = None if effect.request.kind == FENCE else translator.observation(number)
                if _effect(effect.request, observed) == effect and (index, following) not in seen:
                    seen.add((index, following))
                    unvisited.append((following, [*observations, observed]))
        return _relations(steps, path[1])

    def _new_translator(self) -> Translator:
        return Translator(self._usage, self.system.setup.procs, self.initial_words)

    def _effects(self, request: Request, number: int) -> list[Effect]:
        return [_effect(request, None if request.kind == FENCE else self._translator.observation(number))]


def _effect(request: Request, observed: Observation | None) -> Effect:
    kind, address, value, order = request
    if observed is None:
        return Effect((FENCE, None, order), request=request)
    word = observed.met.value
    reply = None if kind == STORE else word
    return Effect(
        (kind, address, {LOAD: word, STORE: value, ATOMIC: (value, word)}[kind]),
        reply=reply,
        lags_at=address if observed.lags else None,
        changes=address if observed.stored not in (None, reply) and not observed.lags else None,
        races=observed.races_with is not None,
        request=request,
    )


def _relations(steps: Sequence[tuple[int, Effect]], observations: list[Observation | None]) -> Relations:
    older, race, latest = {}, None, dict[Record, int]()
    for index, ((seat, effect), observed) in enumerate(zip(steps, observations, strict=True)):
        if observed and effect.request:
            if observed.lags:
                older[index] = observed.met.origin
            if observed.races_with:
                race = latest[observed.races_with], index
            latest[record_of(seat, effect.request, observed.stored is not None)] = index
    return Relations(older, race)
