"""The port that an algorithm is given: the four primitives, and what a driver adds to them."""

import sys
from collections.abc import Callable, Hashable
from opcode import opname
from types import SimpleNamespace
from typing import Any, Protocol, TypeVar

from shmcons.algorithms.canonical import CanonicalKey
from shmcons.algorithms.events import (
    ENTER,
    INVOKE,
    LEAVE,
    MAY_STOP,
    PROGRESS,
    REACH,
    RESPOND,
    Operation,
    Section,
)
from shmcons.algorithms.places import is_machinery
from shmcons.arguments import whole
from shmcons.registers.port import Port
from shmcons.registers.updates import (
    ACQ_REL,
    COMPARE_AND_SWAP,
    FAILURE_ORDERS,
    FETCH_ADD,
    FETCH_AND,
    FETCH_OR,
    SWAP,
    UPDATE_ORDERS,
    WORDS,
    Update,
    check_order,
)

Truthy = TypeVar("Truthy")

OWN_STATE = "what a process keeps between laps goes in port.local, as in port.local.node = 1"


class Driver(Protocol):
    """The checker, the simulator or a real worker, as one process sees it."""

    def wait_until(self, condition: Callable[[], Truthy]) -> Truthy: ...
    def checkpoint(self) -> None: ...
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
        self._is_performing = False
        self._sections: tuple[Hashable, ...] = ()
        self.failures: list[str] = []
        """Of operations, which are then pending for good."""
        self.local = SimpleNamespace()
        """The process's own, from one lap to the next. A successor starts with an empty one."""

    def __setattr__(self, name: str, value: object) -> None:
        if not is_machinery(sys._getframe(1).f_code.co_filename):
            raise TypeError(f"port.{name} cannot be set; {OWN_STATE}")
        object.__setattr__(self, name, value)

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

    def checkpoint(self) -> None:
        """Start the count for `max_steps` again."""
        self._driver.checkpoint()

    def progress(self) -> None:
        """The process has got on, as it does by returning or by entering a critical section."""
        self._driver.announce(PROGRESS, None)

    def may_stop(self) -> None:
        """A search also tries the runs in which the process stops here for good."""
        self._driver.announce(MAY_STOP, None)

    def reach(self, label: Hashable) -> None:
        """This run has got to a place that the algorithm's `must_reach` lists."""
        self._driver.announce(REACH, _hashable("a label", label))

    def critical(self, name: Hashable = None, *, shared: bool = False) -> "_Section":
        """No two processes may be in the section of one name, unless both are `shared`, as readers are."""
        if isinstance(name, bool):
            raise TypeError(f"{name} is no name for a critical section; write critical(shared={name})")
        check_is_for_with("port.critical()")
        return _Section(self, Section(_hashable("the name of a critical section", name), bool(shared)))

    def perform(self, name: str, *arguments: Any) -> Any:
        """Call the algorithm's method `name(port, seat, *arguments)`, as an operation of its `spec`."""
        if not (isinstance(name, str) and callable(method := getattr(self._algorithm, name, None))):
            raise ValueError(f"perform takes the name of one of the algorithm's methods, not {name!r}")
        check_operations(self.failures)
        if self._is_performing:
            raise ValueError(f"operations do not nest; call self.{name}(port, seat, ...) directly")
        self._is_performing = True
        self._driver.announce(INVOKE, Operation(name, CanonicalKey(arguments)))
        try:
            result = method(self, self._seat, *arguments)
        except Exception as error:
            self.failures.append(f"{name} raised {type(error).__name__}")
            raise
        self._driver.announce(RESPOND, CanonicalKey(result))
        self._is_performing = False
        return result

    def compare_and_swap(
        self, address: int, old: int, new: int, order: str = ACQ_REL, *, failure: str | None = None
    ) -> int:
        failure = None if failure is None else check_order(failure, FAILURE_ORDERS, "failure")
        return self._update(address, Update(COMPARE_AND_SWAP, (_word(old), _word(new)), order, failure))

    def fetch_add(self, address: int, k: int, order: str = ACQ_REL) -> int:
        return self._update(address, Update(FETCH_ADD, (_wrapped("an addend", k),), order))

    def fetch_and(self, address: int, mask: int, order: str = ACQ_REL) -> int:
        return self._update(address, Update(FETCH_AND, (_wrapped("a mask", mask),), order))

    def fetch_or(self, address: int, mask: int, order: str = ACQ_REL) -> int:
        return self._update(address, Update(FETCH_OR, (_wrapped("a mask", mask),), order))

    def swap(self, address: int, word: int, order: str = ACQ_REL) -> int:
        return self._update(address, Update(SWAP, (_word(word),), order))

    def _update(self, address: int, update: Update) -> int:
        if not self._algorithm.atomics:
            raise TypeError(f"{update.instruction} is a read-modify-write; to allow it, set atomics = True")
        check_order(update.order, UPDATE_ORDERS)
        return self._driver.update(whole("an address", address, 0, self.size - 1), update)


class _Section:
    def __init__(self, port: AlgorithmPort, section: Section) -> None:
        self._port, self._section = port, section

    def __enter__(self) -> None:
        if self._section.name in self._port._sections:
            raise ValueError(f"the process is in {self._section} already; only other names can nest in it")
        self._port._sections += (self._section.name,)
        self._port._driver.announce(ENTER, self._section)

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None or issubclass(kind, Exception):  # a process that is killed or paused says no more
            self._port._driver.announce(LEAVE, self._section)
            self._port._sections = tuple(name for name in self._port._sections if name != self._section.name)


def check_is_for_with(call: str) -> None:
    """Refuses a call, two frames up, whose context manager is thrown away."""
    caller = sys._getframe(2)
    for code in caller.f_code.co_code[caller.f_lasti + 2 :: 2]:
        if opname[code] == "POP_TOP":
            raise TypeError(f"{call} does nothing by itself; write `with {call}:`")
        if opname[code] != "CACHE":
            return


def check_operations(failures: list[str]) -> None:
    """A process must not go on as if an operation had returned, since no spec has judged it."""
    if failures:
        raise ValueError(
            f"the operation {failures[0]}, and the process went on; let it return a result such as None"
        )


def _hashable(what: str, value: Any) -> Any:
    if not isinstance(value, Hashable):
        raise TypeError(f"{what} must be hashable, such as a string, not {value!r}")
    return value


def _wrapped(name: str, number: int) -> int:
    """In two's complement, so that -1 and ~bit mean what they do in C."""
    return whole(name, number, -WORDS, WORDS) % WORDS


def _word(word: int) -> int:
    return whole("a word", word, 0, WORDS - 1)
