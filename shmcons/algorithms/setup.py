"""An algorithm laid out for a number of processes: what every driver is handed."""

import inspect
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from shmcons.algorithms.base import Algorithm, Judged, Standing
from shmcons.algorithms.places import blaming
from shmcons.algorithms.port import AlgorithmPort, Driver, check_operations
from shmcons.algorithms.watch import Watcher
from shmcons.arguments import whole
from shmcons.registers.entries import ADDRESS_MASK
from shmcons.registers.layout import Layout, Region
from shmcons.registers.port import Port

FAULTS = ("kill", "stop", "restart")

_MAX_WORDS = ADDRESS_MASK + 1


class Setup(NamedTuple):
    name: str
    procs: int
    regions: tuple[Region, ...]
    algorithm: Algorithm
    constants: dict[str, int]
    engine: str = "interpreted"
    is_built_in: bool = False
    compiled: Any = None
    """A Proposer that is all that `process` runs, and that is plain C."""

    @property
    def words(self) -> int:
        return self.regions[-1].stop if self.regions else 0

    def play(self, raw: Port, driver: Driver, seat: int, input: Hashable) -> Hashable:
        return run_process(self.algorithm, AlgorithmPort(raw, driver, self.algorithm, seat, input), seat)

    def watcher(self) -> Watcher:
        with blaming(f"cannot make the spec of {self.name}"):
            return Watcher(self.algorithm.spec)

    def has(self, method: str) -> bool:
        """Whether the algorithm has its own version of one of the optional methods."""
        own = getattr(self.algorithm, method)
        return getattr(own, "__func__", own) is not getattr(Algorithm, method)

    def judge(self, standing: Standing) -> str | None:
        """What is wrong with the results, if anything."""
        if isinstance(self.algorithm, Judged) and (reason := self.algorithm.judge(standing)):
            return reason
        if self.has("invariant"):
            with blaming(f"{self.name}.invariant failed"):
                if not (answer := self.algorithm.invariant(standing.words)):
                    return f"the invariant is false{_if_none(answer)}"
        if standing.ended:
            with blaming(f"{self.name}.holds failed on {_brief(standing.results)}"):
                if not (answer := self.algorithm.holds(standing.results)):
                    return f"holds is false for the results {_brief(standing.results)}{_if_none(answer)}"
        return None


def lay_out(name: str, factory: Callable[[int, Layout], Algorithm], procs: int) -> Setup:
    layout = Layout()
    with blaming(f"cannot make {name} from (procs, layout)"):
        algorithm = factory(procs, layout)
    whole(f"procs, for {name},", procs, 1, algorithm.most_procs)
    whole("typical_steps", algorithm.typical_steps, 1, 1 << 62)
    whole("max_steps", algorithm.max_steps, 1, 1 << 62)
    if type(algorithm).process is Algorithm.process:
        raise ValueError(f"{name} needs a method process(self, port, seat)")
    if inspect.isgeneratorfunction(algorithm.process) or inspect.iscoroutinefunction(algorithm.process):
        raise ValueError(f"{name}.process must be a plain function, with no yield and no async")
    if isinstance(algorithm.survives, str) or not set(algorithm.survives) <= set(FAULTS):
        raise ValueError(f"survives must be a tuple of any of {FAULTS}, not {algorithm.survives!r}")
    if layout.words > _MAX_WORDS:
        raise ValueError(f"that needs {layout.words:,} registers, and the limit is {_MAX_WORDS:,}")
    return Setup(name, procs, tuple(layout.regions), algorithm, {})


def run_process(algorithm: Algorithm, port: AlgorithmPort, seat: int) -> Hashable:
    """The outermost frame of every process."""
    failures = port.failures  # to read the port later would keep its input in every picture
    result = algorithm.process(port, seat)
    check_operations(failures)
    try:
        hash(result)
    except TypeError:
        raise TypeError(f"process returned {result!r}; return something hashable, such as a tuple") from None
    return result


def _if_none(answer: object) -> str:
    """A method that only asserts has forgotten its `return`."""
    return " (it returned None)" if answer is None else ""


def _brief(results: Any) -> str:
    text = repr(results)
    return text if len(text) <= 200 else f"{text[:197]}..."
