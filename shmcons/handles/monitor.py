"""Who is alive, who leads and which links are timely, among processes that share a name."""

import logging
import os
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from queue import SimpleQueue
from typing import Any, NamedTuple, NoReturn, TypeVar

from shmcons.arguments import whole
from shmcons.blocks.block import Block
from shmcons.blocks.named import open_named, require
from shmcons.blocks.seats import Claim, is_held
from shmcons.errors import BlockError, SeatError
from shmcons.registers.port import Port
from shmcons.timeliness.broadcast import Broadcaster
from shmcons.timeliness.member import Member
from shmcons.timeliness.observer import Observer
from shmcons.timeliness.settings import atom_number, monitor_settings, plan_of

MAX_MESSAGE_BYTES = 4096

Listener = Callable[[int | None], object]
_AnyListener = TypeVar("_AnyListener", bound=Listener)

_log = logging.getLogger("shmcons")


class Overlay(NamedTuple):
    edges: tuple[tuple[int, int], ...]
    """(sender, receiver) pairs."""
    quiet_for: float
    """Seconds since any part of this overlay was accused. If it stays near δ, no timely one exists."""


class Monitor:
    """One member of a group of at most `procs` processes that watch each other.

    All correct members come to agree, but nobody can tell when: two leaders can coexist for a while. This is
    not a lock. Use an Agreement to make a choice final.
    """

    def __init__(
        self,
        name: str,
        procs: int,
        *,
        seat: int | None = None,
        delta: float = 0.1,
        period: float = 0.02,
        thread: bool = True,
        predicates: Mapping[str, Callable[[], object]] | None = None,
        lazy: bool = False,
        gamma: float | None = None,
    ) -> None:
        predicates = _checked({} if predicates is None else predicates)
        wanted = monitor_settings(procs, delta, period, gamma=gamma, lazy=lazy, predicates=predicates)
        if seat is not None:
            seat = whole("seat", seat, 0, wanted["procs"] - 1)
        block = open_named(name, lambda: (wanted, plan_of(wanted).words))
        found = block.header.settings
        require(name, found, wanted)
        if gamma is None and found["gamma"] is not None:
            raise BlockError(f"block {name!r} has gamma={found['gamma']!r}, not gamma=None")
        self._join(block, seat, thread, predicates)

    def _join(
        self, block: Block, seat: int | None, thread: bool, predicates: Mapping[str, Callable[[], object]]
    ) -> None:
        self._block, self._pid, self._plan = block, os.getpid(), plan_of(block.header.settings)
        self._names = sorted(predicates)
        self._predicates = [predicates[name] for name in self._names]
        self._raising: set[int] = set()
        self._told: dict[Listener, int | None] = {}
        self._news: SimpleQueue[tuple[Listener, int | None] | None] = SimpleQueue()
        self._closed = threading.Event()
        self._writing = threading.RLock()  # among this process's threads: a seat's words have one writer
        self._stepper = threading.Thread(target=self._run, name="shmcons-monitor", daemon=True)
        self._teller: threading.Thread | None = None
        self._threaded = bool(thread)

        claim = Claim(block)
        self._release = weakref.finalize(self, claim.release)
        self._release.atexit = False  # the thread may still be writing then
        try:
            self._seat = _take(claim, block, self._plan.procs, seat)
            port = claim.port
            self._member = Member(port, self._plan, self._seat)
            self._broadcaster = Broadcaster(port, self._plan, self._seat, partial(is_held, block))
            if self._plan.lazy:  # each member must publish for these two, whether or not it asks for them
                self._member.leader(_now())
                self._member.live(_now())
            self.step()
            if thread:
                self._stepper.start()
        except BaseException:
            with self._writing:
                self._closed.set()
                self._release()
            raise

    @property
    def seat(self) -> int:
        return self._seat

    def leader(self) -> int | None:
        """The root of the timely tree, or None for the moment when that is a seat long silent."""
        return self._usable().leader(_now())

    def live(self) -> set[int]:
        """The seats of the timely mesh."""
        return self._usable().live(_now())

    def overlay(self, family: str = "tree", source: int | None = None, target: int | None = None) -> Overlay:
        """A timely "tree", "mesh" or "ring" over the live seats, or a "path" from `source` to `target`."""
        if not isinstance(family, str):
            raise TypeError(f"a family must be a string, not {family!r}")
        graph, quiet_for = self._usable().overlay(_now(), family.strip().lower(), source, target)
        return Overlay(graph.edges, quiet_for / 1e6)

    def extract(self, candidates: Iterable[Iterable[tuple[Any, ...]]]) -> int:
        """The index of a candidate whose atoms all hold; in the end, the same one for every member.

        An atom is ("link", sender, receiver), ("crashed", seat) or (a predicate's name, seat).
        """
        member, procs = self._usable(), self._plan.procs
        numbered = [[atom_number(atom, procs, self._names) for atom in atoms] for atoms in candidates]
        if not numbered:
            raise ValueError("there must be at least one candidate")
        return member.extract(_now(), numbered)

    def on_leader(self, callback: _AnyListener) -> _AnyListener:
        """Call `callback(leader)` after the next step, and after each step that finds another leader."""
        self._usable()
        if not callable(callback):
            raise TypeError(f"a callback must be callable, not {callback!r}")
        with self._writing:
            self._told[callback] = -1
            if self._threaded and self._teller is None:  # so that a slow callback delays no beat
                self._teller = threading.Thread(target=self._tell, name="shmcons-callbacks", daemon=True)
                self._teller.start()
        return callback

    def broadcast(self, message: bytes) -> bool:
        """Send to every member, this one too. False, with nothing sent, if one is too far behind."""
        self._usable()
        if not isinstance(message, bytes | bytearray | memoryview):
            raise TypeError(f"a message must be bytes, not {type(message).__name__}")
        data = bytes(message)
        if len(data) > MAX_MESSAGE_BYTES:
            raise ValueError(f"a message takes at most {MAX_MESSAGE_BYTES:,} bytes, not {len(data):,}")
        with self._writing:
            self._usable()
            return self._broadcaster.broadcast(data)

    def receive(self) -> list[tuple[int, bytes]]:
        """The (seat, message) pairs broadcast since the last call, or since joining. Never waits."""
        self._usable()
        with self._writing:
            self._usable()
            return self._broadcaster.deliver()

    def step(self) -> None:
        """Judge, beat and publish once, without waiting. With thread=False, call this every period."""
        self._usable()  # before the lock, which a fork may have copied while it was held
        failed = [index for index in range(len(self._predicates)) if not self._holds(index)]
        with self._writing:
            member, now = self._usable(), _now()
            member.step(now, failed)
            if not self._told:
                return
            leader = member.leader(now)
            behind = [listener for listener, told in self._told.items() if told != leader]
            for listener in behind:
                self._told[listener] = leader
                if self._threaded:
                    self._news.put((listener, leader))
        if not self._threaded:
            for listener in behind:
                _call(listener, leader)

    def close(self) -> None:
        """Leave, and free the seat. The others notice within two periods. Does nothing in a forked child."""
        if os.getpid() != self._pid:
            return
        with self._writing:
            if self._closed.is_set():
                return
            self._closed.set()
            self._member.leave()
            self._release()
        self._news.put(None)
        if self._threaded and self._stepper is not threading.current_thread():
            self._stepper.join(1)  # it can write no more, so a predicate that hangs need not hang us

    def remove(self) -> None:
        """Take the name away. Present members carry on together, and later ones start a new group."""
        self._block.remove()

    def __enter__(self) -> "Monitor":
        self._usable()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Monitor holds this process's seat and cannot be pickled; open one in each process")

    def __repr__(self) -> str:
        state = ", closed" if self._closed.is_set() else ""
        return f"<Monitor {self._block.header.name!r}, seat {self._seat} of {self._plan.procs}{state}>"

    def _usable(self) -> Member:
        if os.getpid() != self._pid:
            raise BlockError("this Monitor was opened before a fork; open a new one in the child")
        if self._closed.is_set():
            raise BlockError("this Monitor is closed")
        return self._member

    def _holds(self, index: int) -> bool:
        try:
            verdict = bool(self._predicates[index]())
        except Exception:
            if index not in self._raising:  # once for a run of failures, not once a period
                _log.exception("predicate %r raised, which counts as false", self._names[index])
            self._raising.add(index)
            return False
        self._raising.discard(index)
        return verdict

    def _run(self) -> None:
        period = self._plan.period / 1e6
        due = time.monotonic() + period
        while not self._closed.wait(due - time.monotonic()):
            try:
                self.step()
            except BlockError:  # closed just now
                return
            due += period
            if due < time.monotonic():  # missed steps are not made up
                due = time.monotonic() + period

    def _tell(self) -> None:
        while (news := self._news.get()) and not self._closed.is_set():
            _call(*news)


def describe(block: Block) -> dict[str, object]:
    """A monitor block's state, for one who holds no seat. Only members notice a crash, so none means none."""
    plan = plan_of(block.header.settings)
    held = {seat for seat in range(plan.procs) if is_held(block, seat)}
    if not held:
        return {"leader": None, "live": []}
    observer, now = Observer(Port(block.registers), plan), _now()
    return {"leader": observer.leader(now), "live": sorted(observer.live(now))}


def _take(claim: Claim, block: Block, procs: int, wanted: int | None) -> int:
    seat = claim.take(range(procs) if wanted is None else [wanted])
    if seat is None:
        which = f"all {procs} seats are" if wanted is None else f"seat {wanted} is"
        raise SeatError(f"{which} held in monitor {block.header.name!r}; a stopped process keeps its seat")
    return seat


def _checked(predicates: Mapping[str, Callable[[], object]]) -> Mapping[str, Callable[[], object]]:
    if not isinstance(predicates, Mapping) or not all(map(callable, predicates.values())):
        raise TypeError(f"predicates must map names to functions, not {predicates!r}")
    return predicates


def _call(listener: Listener, leader: int | None) -> None:
    try:
        listener(leader)
    except Exception:
        _log.exception("an on_leader callback raised")


def _now() -> int:
    return time.monotonic_ns() // 1000
