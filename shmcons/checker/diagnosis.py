"""Explains a search that hit a cap: which register or loop keeps giving new states."""

from collections import defaultdict
from collections.abc import Hashable
from types import FrameType

from shmcons.algorithms.places import Place, current_place, user_frames
from shmcons.checker.graph import MANY_WORDS, Graph
from shmcons.checker.replay import History, Replay
from shmcons.checker.requests import EVENT, Request
from shmcons.registers.layout import register_name

_RECENT = 200  # requests, at the end of the longest history
_FEW_LAPS = 8


class _Laps(Replay):
    """Fingerprints each variable at each of a history's last requests."""

    def __init__(self, graph: Graph, history: History) -> None:
        super().__init__(graph.system, history, graph.max_steps)
        self.fingerprinter = graph.fingerprints.for_run(self.port, [self])
        self.visits: dict[tuple[Place, Hashable], list[dict[Hashable, bytes]]] = defaultdict(list)

    def visit(self, request: Request, frame: FrameType) -> bool:
        left = len(self.history.requests) - len(self.requests)
        if left < _RECENT and request.kind != EVENT and (place := current_place()):
            calls = tuple((each.f_code, each.f_lineno) for each in user_frames())
            variables: dict[Hashable, bytes] = {}
            for name, fingerprint in self.fingerprinter.variables(frame) if self.fingerprinter else ():
                variables[name] = variables.get(name, b"") + fingerprint
            self.visits[place, (calls, request.kind)].append(variables)
        return left <= 0


def explain_growth(graph: Graph) -> str | None:
    return _endless_register(graph) or _endless_loop(graph)


def _endless_register(graph: Graph) -> str | None:
    if graph.widest is None or len(graph.widest.next) < MANY_WORDS:
        return None
    name = register_name(graph.system.setup.regions, graph.widest.operand)
    return (
        f"the register {name} has held {len(graph.widest.next):,} different words; "
        "if it keeps growing, give it a bound or let it wrap round"
    )


def _endless_loop(graph: Graph) -> str | None:
    if graph.deepest is None:
        return None
    laps = _Laps(graph, graph.deepest.history())
    graph.guard.run(laps.run)
    if not laps.visits:
        return None
    (place, _), visits = max(laps.visits.items(), key=lambda item: len(item[1]))
    if len(visits) <= max(graph.system.setup.procs**2, _FEW_LAPS):  # as loops over the seats have
        return None
    where = f"it spins at {place.file}, line {place.line}"
    values = {name: len({variables.get(name) for variables in visits}) for name in visits[-1]}
    most = max(values.values(), default=0)
    if most > 2 and (graph.fingerprints.obstacle is None or most == len(visits)):
        names = [str(name) for name, count in values.items() if count == most]
        verb = "keeps" if len(names) == 1 else "keep"
        return f"{where}; {' and '.join(names)} {verb} changing there, so give that loop a bound"
    cause = graph.fingerprints.obstacle or "the C code that runs that loop"
    return f"{where}; the checker cannot see into {cause}, so it cannot tell when the loop repeats itself"
