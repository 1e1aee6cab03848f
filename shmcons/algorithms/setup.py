"""An algorithm laid out for a number of processes: what every driver is handed."""

import inspect
from collections.abc import Callable, Collection, Hashable, Sequence
from functools import partial
from typing import Any, NamedTuple

from shmcons.algorithms.base import Algorithm, Judged, Standing
from shmcons.algorithms.blocking import Layout
from shmcons.algorithms.misuse import Misuse, as_misuse
from shmcons.algorithms.places import blaming
from shmcons.algorithms.port import AlgorithmPort, Driver, check_operations
from shmcons.algorithms.predicates import brief, is_true, takes_memory, words_read
from shmcons.algorithms.property_monitor import PropertyMonitor
from shmcons.algorithms.spec import Runner, call
from shmcons.arguments import whole
from shmcons.registers.entries import ADDRESS_MASK
from shmcons.registers.layout import Region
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
    holds_takes_memory: bool = False

    @property
    def words(self) -> int:
        return self.regions[-1].stop if self.regions else 0

    def play(self, raw: Port, driver: Driver, seat: int, input: Hashable) -> Hashable:
        try:
            return run_process(self.algorithm, AlgorithmPort(raw, driver, self.algorithm, seat, input), seat)
        except Exception as error:
            if not self.is_built_in and (misuse := as_misuse(error, self.algorithm)):
                raise Misuse(misuse) from None
            raise

    def monitor(self, run: Runner = call) -> PropertyMonitor:
        with blaming(f"cannot make the spec of {self.name}"):
            return PropertyMonitor(self.algorithm.spec, run)

    def has(self, method: str) -> bool:
        """Whether the algorithm has its own version of one of the optional methods."""
        own = getattr(self.algorithm, method)
        return getattr(own, "__func__", own) is not getattr(Algorithm, method)

    def judge(self, standing: Standing) -> str | None:
        """What is wrong with the results, if anything."""
        if isinstance(self.algorithm, Judged) and (reason := self.algorithm.judge(standing)):
            return reason
        algorithm, results, words = self.algorithm, standing.results, standing.words
        if self.has("invariant") and not is_true(f"{self.name}.invariant", algorithm.invariant, words):
            return f"the invariant is false{words_read(algorithm.invariant, words, self.regions)}"
        if standing.ended and self.has("holds") and not self.holds(results, words):
            why = (
                words_read(partial(self.holds, results), words, self.regions)
                if self.holds_takes_memory
                else ""
            )
            return f"holds is false for the results {brief(results)}{why}"
        return None

    def holds(self, results: tuple[Hashable, ...], words: Sequence[int]) -> bool:
        arguments = (results, words) if self.holds_takes_memory else (results,)
        return is_true(f"{self.name}.holds", self.algorithm.holds, *arguments, on=results)


def lay_out(name: str, factory: Callable[[int, Layout], Algorithm], procs: int) -> Setup:
    layout = Layout(procs)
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
    if isinstance(algorithm.must_reach, str) or not isinstance(algorithm.must_reach, Collection):
        raise ValueError(f"must_reach must be a tuple of labels, not {algorithm.must_reach!r}")
    if layout.words > _MAX_WORDS:
        raise ValueError(f"that needs {layout.words:,} registers, and the limit is {_MAX_WORDS:,}")
    return Setup(
        name, procs, tuple(layout.regions), algorithm, {}, holds_takes_memory=takes_memory(algorithm.holds)
    )


def run_process(algorithm: Algorithm, port: AlgorithmPort, seat: int) -> Hashable:
    """The outermost frame of every process."""
    failures = port.failures  # to read the port later would keep its input in every fingerprint
    result = algorithm.process(port, seat)
    check_operations(failures)
    try:
        hash(result)
    except TypeError:
        raise TypeError(f"process returned {result!r}; return something hashable, such as a tuple") from None
    return result
