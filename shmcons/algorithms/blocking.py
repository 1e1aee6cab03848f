"""Locks, semaphores and condition variables, built from a port's atomics and waits, so every tool has them.

Each lives in a region of its own, and announces what it does. A trace shows those events in place of the
accesses (traces/blocking_steps.py), and a deadlock is explained from them (holders.py).
"""

from dataclasses import dataclass
from typing import Any, NoReturn

from shmcons.algorithms import events
from shmcons.algorithms.events import CONDITION, LOCK, SEMAPHORE, Use
from shmcons.algorithms.port import AlgorithmPort, check_is_for_with
from shmcons.arguments import MAX_PROCS, whole
from shmcons.registers import layout
from shmcons.registers.updates import (
    ACQUIRE,
    COMPARE_AND_SWAP,
    DECREMENT,
    FETCH_ADD,
    FETCH_AND,
    FETCH_OR,
    RELAXED,
    RELEASE,
    WORDS,
    Update,
)

_SEATS_PER_WORD = 64


@dataclass(frozen=True)
class Lock:
    """Its word is 0, or its holder's seat plus 1. It is not reentrant, and any waiter may get it next."""

    use: Use
    address: int

    def acquire(self, port: AlgorithmPort) -> None:
        _announce(port, events.BLOCK, self.use)
        self._take(port)
        _announce(port, events.ACQUIRE, self.use)

    def release(self, port: AlgorithmPort) -> None:
        _announce(port, events.RELEASE, self.use)
        self._give(port)

    def held(self, port: AlgorithmPort) -> "_Held":
        """For `with lock.held(port):`."""
        check_is_for_with("lock.held(port)")
        return _Held(self, port)

    def __enter__(self) -> NoReturn:
        raise TypeError("a lock needs the port; write `with lock.held(port):`")

    __exit__ = __enter__

    def _take(self, port: AlgorithmPort) -> None:
        take = Update(COMPARE_AND_SWAP, (0, port._seat + 1), ACQUIRE, RELAXED)
        port.wait_until(lambda: not port._driver.update(self.address, take))

    def _give(self, port: AlgorithmPort) -> bool:
        own = port._seat + 1
        was_held = port._driver.update(self.address, Update(COMPARE_AND_SWAP, (own, 0), RELEASE)) == own
        if not was_held:
            _announce(port, events.NOT_HELD, self.use)
        return was_held


class _Held:
    def __init__(self, lock: Lock, port: AlgorithmPort) -> None:
        self._lock, self._port = lock, port

    def __enter__(self) -> None:
        self._lock.acquire(self._port)

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None or issubclass(kind, Exception):  # a process that is killed or paused does no more
            self._lock.release(self._port)


@dataclass(frozen=True)
class Semaphore:
    """Its word is the count. Any process may release it, and any waiter may get it next."""

    use: Use
    address: int

    def acquire(self, port: AlgorithmPort) -> None:
        _announce(port, events.BLOCK, self.use)
        port.wait_until(
            lambda: port._driver.update(self.address, Update(DECREMENT, (1,), ACQUIRE, RELAXED)) > 0
        )
        _announce(port, events.ACQUIRE, self.use)

    def release(self, port: AlgorithmPort) -> None:
        _announce(port, events.RELEASE, self.use)
        port._driver.update(self.address, Update(FETCH_ADD, (1,), RELEASE))


@dataclass(frozen=True)
class Condition:
    """Mesa's: a waiter that is woken must get the lock again, and others may get it first.

    Its words have a bit for each seat that waits. A seat sets its bit before it gives up the lock, so no
    notification can fall between the two.
    """

    use: Use
    lock: Lock
    addresses: range

    def wait(self, port: AlgorithmPort) -> None:
        _announce(port, events.WAIT, self.use)
        index, place = divmod(port._seat, _SEATS_PER_WORD)
        address, bit = self.addresses[index], 1 << place
        port._driver.update(address, Update(FETCH_OR, (bit,), RELAXED))
        if self.lock._give(port):
            port.wait_until(lambda: not port.load(address, ACQUIRE) & bit)
            self.lock._take(port)
            _announce(port, events.WAKE, self.use)

    def notify(self, port: AlgorithmPort) -> None:
        """Wakes one waiter, if there is any. It draws which, so a search tries each."""
        _announce(port, events.NOTIFY, self.use._replace(woken=self._wake_one(_checked(port))))

    def notify_all(self, port: AlgorithmPort) -> None:
        woken: tuple[int, ...] = ()
        for address in self.addresses:
            woken += self._seats(address, _keep(_checked(port), address, 0))
        _announce(port, events.NOTIFY, self.use._replace(woken=woken))

    def _wake_one(self, port: AlgorithmPort) -> tuple[int, ...]:
        for address in self.addresses:
            waiters = self._seats(address, _keep(port, address, WORDS - 1))
            while waiters:  # it comes round only if another process, without the lock, has woken our choice
                seat = waiters[port.below(len(waiters))]
                waiters = self._seats(
                    address, _keep(port, address, WORDS - 1 - (1 << seat % _SEATS_PER_WORD))
                )
                if seat in waiters:
                    return (seat,)
        return ()

    def _seats(self, address: int, word: int) -> tuple[int, ...]:
        first = _SEATS_PER_WORD * self.addresses.index(address)
        return tuple(first + place for place in range(word.bit_length()) if word >> place & 1)


class Layout(layout.Layout):
    """What an algorithm lays out its registers with, and its locks, semaphores and conditions."""

    def __init__(self, procs: int = MAX_PROCS) -> None:
        super().__init__()
        self._procs = procs

    def lock(self, name: str) -> Lock:
        return Lock(Use(_name(name), LOCK), self.add(name, role=LOCK).start)

    def semaphore(self, name: str, initial: int) -> Semaphore:
        count = whole(f"the count of semaphore {name!r}", initial, 0, WORDS // 2)
        return Semaphore(Use(_name(name), SEMAPHORE), self.add(name, role=SEMAPHORE, initial=count).start)

    def condition(self, name: str, lock: Lock) -> Condition:
        if not isinstance(lock, Lock):
            raise TypeError(f"condition {name!r} needs a lock from layout.lock(name), not {lock!r}")
        region = self.add(_name(name), -(-self._procs // _SEATS_PER_WORD), role=CONDITION)
        return Condition(Use(name, CONDITION, lock.use.name), lock, range(region.start, region.stop))


def _keep(port: AlgorithmPort, address: int, mask: int) -> int:
    """Clears the other bits, and gives the old word. Unlike a load, it cannot miss the latest waiter."""
    return port._driver.update(address, Update(FETCH_AND, (mask,), RELEASE))


def _announce(port: AlgorithmPort, kind: str, use: Use) -> None:
    _checked(port)._driver.announce(kind, use)


def _checked(port: Any) -> AlgorithmPort:
    if not isinstance(port, AlgorithmPort):
        raise TypeError(f"a lock, semaphore or condition takes the process's port, not {port!r}")
    return port


def _name(name: Any) -> str:
    if not isinstance(name, str):
        raise TypeError(f"a name must be text, such as f'FORK{{index}}', not {name!r}")
    return name
