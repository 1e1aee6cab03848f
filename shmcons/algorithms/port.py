"""The port that an algorithm is given: the four primitives, and what a driver adds to them."""

from collections.abc import Callable, Hashable
from typing import Any, Protocol, TypeVar

from shmcons.algorithms.events import ENTER, INVOKE, LEAVE, RESPOND, SHARED, Operation
from shmcons.algorithms.frozen import Frozen
from shmcons.arguments import whole
from shmcons.registers.port import Port
from shmcons.registers.updates import (
    COMPARE_AND_SWAP,
    FETCH_ADD,
    SWAP,
    UPDATE_ORDERS,
    WORDS,
    Update,
    check_order,
)

Truthy = TypeVar("Truthy")


class Driver(Protocol):
    """The checker, the simulator or a real worker, as one process sees it."""

    def wait_until(self, condition: Callable[[], Truthy]) -> Truthy: ...
    def checkpoint(self, state: tuple[Hashable, ...]) -> None: ...
    def flip(self, numerator: int, denominator: int) -> bool: ...
    def update(self, address: int, update: Update) -> int: ...
    def announce(self, kind: str, detail: Hashable) -> None: ...


class Owner(Protocol):
    """The algorithm, as its port sees it."""

    atomics: bool


class AlgorithmPort:
    """All that a process may touch. docs/own-protocol.md describes each method."""

    def __init__(self, raw: Port, driver: Driver, algorithm: Owner, seat: int, input: Any = None) -> None:
        self.raw, self.input = raw, input
        self.load, self.store, self.fence, self.below = raw.load, raw.store, raw.fence, raw.below
        self.load_any, self.note_fallback, self.size = raw.load_any, raw.note_fallback, raw.size
        self._driver, self._algorithm, self._seat = driver, algorithm, seat
        self._is_critical = self._is_performing = False
        self.failures: list[str] = []
        """Of operations, which are then pending for good."""

    @property
    def steps(self) -> int:
        return self.raw.steps

    def flip(self, numerator: int, denominator: int) -> bool:
        """True with probability numerator / denominator."""
        denominator = whole("a denominator", denominator, 1, 2**63 - 1)
        numerator = whole("a numerator", numerator, 0, denominator)
        if numerator in (0, denominator):
            return numerator > 0
        return self._driver.flip(numerator, denominator)

    def wait_until(self, condition: Callable[[], Truthy]) -> Truthy:
        """Try `condition` until it gives something true, and return that."""
        if not callable(condition):
            raise TypeError(f"wait_until takes a function, as in wait_until(lambda: ...), not {condition!r}")
        return self._driver.wait_until(condition)

    def checkpoint(self, *state: Any) -> None:
        """Start the count for `max_steps` again. The checker finds the process's state for itself."""
        self._driver.checkpoint(state)

    def critical(self, shared: bool = False) -> "_Section":
        """No two processes may be inside at once, unless both are there with `shared`, as readers are."""
        return _Section(self, bool(shared))

    def perform(self, name: str, *arguments: Any) -> Any:
        """Call the algorithm's method `name(port, seat, *arguments)`, as an operation of its `spec`."""
        method = getattr(self._algorithm, name)
        check_operations(self.failures)
        if self._is_performing:
            raise ValueError(f"operations do not nest; call self.{name}(port, seat, ...) directly")
        self._is_performing = True
        self._driver.announce(INVOKE, Operation(name, Frozen(arguments)))
        try:
            result = method(self, self._seat, *arguments)
        except Exception as error:
            self.failures.append(f"{name} raised {type(error).__name__}")
            raise
        self._driver.announce(RESPOND, Frozen(result))
        self._is_performing = False
        return result

    def compare_and_swap(self, address: int, old: int, new: int, order: str = "acq_rel") -> int:
        return self._update(address, COMPARE_AND_SWAP, (_word(old), _word(new)), order)

    def fetch_add(self, address: int, k: int, order: str = "acq_rel") -> int:
        return self._update(address, FETCH_ADD, (whole("an addend", k, -WORDS, WORDS) % WORDS,), order)

    def swap(self, address: int, word: int, order: str = "acq_rel") -> int:
        return self._update(address, SWAP, (_word(word),), order)

    def _update(self, address: int, instruction: str, operands: tuple[int, ...], order: str) -> int:
        if not self._algorithm.atomics:
            raise TypeError(f"{instruction} is a read-modify-write; to allow it, set atomics = True")
        address = whole("an address", address, 0, self.size - 1)
        return self._driver.update(address, Update(instruction, operands, check_order(order, UPDATE_ORDERS)))


class _Section:
    def __init__(self, port: AlgorithmPort, shared: bool) -> None:
        self._port, self._shared = port, shared

    def __enter__(self) -> None:
        if self._port._is_critical:
            raise ValueError("critical sections do not nest")
        self._port._is_critical = True
        self._port._driver.announce(ENTER, SHARED if self._shared else None)

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None or issubclass(kind, Exception):  # a process that is killed or paused says no more
            self._port._driver.announce(LEAVE, None)
            self._port._is_critical = False


def check_operations(failures: list[str]) -> None:
    """A process must not go on as if an operation had returned, since no spec has judged it."""
    if failures:
        raise ValueError(
            f"the operation {failures[0]}, and the process went on; let it return a result such as None"
        )


def _word(word: int) -> int:
    return whole("a word", word, 0, WORDS - 1)
