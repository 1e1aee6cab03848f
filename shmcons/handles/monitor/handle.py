"""The public Monitor: who is alive, who leads and which links are timely."""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple, NoReturn, TypeVar

from shmcons.arguments import whole
from shmcons.blocks.block import Block
from shmcons.blocks.seats import SUPERSEDED, Claim, is_held
from shmcons.errors import BlockError, SeatError
from shmcons.handles.monitor.block import checked_plan, now, take_seat
from shmcons.handles.monitor.callbacks import Listener, Listeners, Predicates, log
from shmcons.handles.monitor.threads import RealThread, ReentrantLock, Wakeup
from shmcons.protocols.timeliness.broadcast import Broadcaster, Inbox
from shmcons.protocols.timeliness.member import Member
from shmcons.protocols.timeliness.settings import atom_number, monitor_settings

MAX_MESSAGE_BYTES = 4096

_AnyListener = TypeVar("_AnyListener", bound=Listener)
_Result = TypeVar("_Result")

_CLOSED = "this Monitor is closed"
_PATIENCE = 1  # seconds that close() waits for each thread: a user's function that hangs must not hang it


class Overlay(NamedTuple):
    edges: tuple[tuple[int, int], ...]
    """(sender, receiver) pairs."""
    quiet_for: float
    """Seconds since any part of this overlay was accused. If it stays near δ, no timely one exists."""


class Monitor:
    """One member of a group of at most `procs` processes that monitor each other.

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
        predicates = {} if predicates is None else predicates
        self._predicates = Predicates(predicates)
        wanted = monitor_settings(procs, delta, period, gamma=gamma, lazy=lazy, predicates=predicates)
        if seat is not None:
            seat = whole("seat", seat, 0, wanted["procs"] - 1)
        self._ending: str | None = None
        self._stop = Wakeup()
        try:
            take_seat(name, wanted, seat, partial(self._start, bool(thread)))
        except BaseException:
            self._ending = _CLOSED
            self._stop.wake()
            raise

    def _join(
        self, block: Block, seat: int, thread: bool, predicates: Mapping[str, Callable[[], object]]
    ) -> None:
        """In place of __init__, for a block that has no name."""
        self._predicates, claim = Predicates(predicates), Claim(block)
        self._ending, self._stop = None, Wakeup()
        if claim.take([seat]) is None:
            raise SeatError(f"seat {seat} is held")
        self._start(thread, block, claim, seat)

    def _start(self, thread: bool, block: Block, claim: Claim, seat: int) -> None:
        self._block, self._claim, self._seat, self._pid = block, claim, seat, os.getpid()
        self._plan, self._names = checked_plan(block), block.header.settings["predicates"]
        # Each word has one writer. These three write different words, so none waits for another.
        self._stepping, self._sending, self._receiving = ReentrantLock(), ReentrantLock(), ReentrantLock()
        self._listeners = Listeners(seat, thread)
        self._inbox: Inbox = {}
        self._threaded = self._warned = False
        self._member = Member(claim.port, self._plan, seat, now)
        self._broadcaster = Broadcaster(claim.port, self._plan, seat, partial(is_held, block))
        if self._plan.lazy:  # each member must publish for these two, whether or not it asks for them
            self._member.leader(now())
            self._member.live(now())
        self.step()
        if thread:
            self._stepper, self._threaded = RealThread(self._run), True

    @property
    def seat(self) -> int:
        return self._seat

    def leader(self) -> int | None:
        """The root of the timely tree, or None for the moment when that is a seat long silent."""
        return self._usable().leader(now())

    def live(self) -> set[int]:
        """The seats of the timely mesh."""
        return self._usable().live(now())

    def overlay(self, family: str = "tree", source: int | None = None, target: int | None = None) -> Overlay:
        """A timely "tree", "mesh" or "ring" over the live seats, or a "path" from `source` to `target`."""
        if not isinstance(family, str):
            raise TypeError(f"a family must be a string, not {family!r}")
        graph, quiet_for = self._usable().overlay(now(), family.strip().lower(), source, target)
        return Overlay(graph.edges, quiet_for / 1e6)

    def extract(self, candidates: Iterable[Iterable[tuple[Any, ...]]]) -> int:
        """The index of a candidate whose atoms all hold; in the end, the same one for every member.

        An atom is ("link", sender, receiver), ("crashed", seat) or (a predicate's name, seat).
        """
        member, procs = self._usable(), self._plan.procs
        numbered = [[atom_number(atom, procs, self._names) for atom in atoms] for atoms in candidates]
        if not numbered:
            raise ValueError("there must be at least one candidate")
        return member.extract(now(), numbered)

    def on_leader(self, callback: _AnyListener) -> _AnyListener:
        """Call `callback(leader)` after the next step, and after each step that finds another leader.

        A leader's callback gets None when the monitor closes, and after a freeze in which others gave it up.
        """
        self._usable()
        self._listeners.add(callback)
        return callback

    def broadcast(self, message: bytes) -> bool:
        """Send to every member, this one too. False, with nothing sent, if one is too far behind."""
        self._usable()
        if not isinstance(message, bytes | bytearray | memoryview):
            raise TypeError(f"a message must be bytes, not {type(message).__name__}")
        size = memoryview(message).nbytes
        if size > MAX_MESSAGE_BYTES:
            raise ValueError(f"a message takes at most {MAX_MESSAGE_BYTES:,} bytes, not {size:,}")
        return self._locked(self._sending, self._send, bytes(message))

    def receive(self) -> list[tuple[int, bytes]]:
        """The (seat, message) pairs broadcast since the last call, or since joining. Never waits."""
        self._usable()
        if self._receiving.is_mine():  # the call that this handler has interrupted gets them
            return []
        taken: Inbox = {}
        try:
            return self._locked(self._receiving, self._collect, taken)
        except BaseException:
            self._inbox.update(taken)  # for the next call
            raise

    def step(self) -> None:
        """Judge, beat and publish once, without waiting. With thread=False, call this every period."""
        self._usable()  # before the lock, which a fork may have copied while it was held
        if not self._stepping.is_mine():
            on_own_thread = self._threaded and self._stepper.is_current()
            failed = self._predicates.failed(self._names, BaseException if on_own_thread else Exception)
            self._locked(self._stepping, self._step, failed)
            self._listeners.tell()

    def close(self) -> None:
        """Leave, and free the seat. The others notice within two periods. Does nothing in a forked child."""
        if os.getpid() != self._pid:
            return
        interrupted_a_step = self._stepping.is_mine()
        self._stepping.run(self._leave, _CLOSED)
        self._listeners.tell()
        if self._threaded and not interrupted_a_step and not self._stepper.is_current():
            self._stepper.join(_PATIENCE)
            self._listeners.join(_PATIENCE)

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
        state = ", closed" if self._ending else ""
        return f"<Monitor {self._block.header.name!r}, seat {self._seat} of {self._plan.procs}{state}>"

    def _usable(self) -> Member:
        if self._ending:
            raise BlockError(self._ending)
        if os.getpid() != self._pid:
            raise BlockError("this Monitor was opened before a fork; open a new one in the child")
        return self._member

    def _locked(self, lock: ReentrantLock, work: Callable[[Any], _Result], argument: Any) -> _Result:
        try:
            return lock.run(work, argument)
        except SeatError:
            self._usable()  # says why, if a close or a fork took the seat in the middle
            raise

    def _send(self, data: bytes) -> bool:
        """A handler that broadcasts cuts off the call that it interrupts, which then starts again.

        That call has published nothing, since the store that publishes is its last access.
        """
        while True:
            try:
                return self._broadcaster.broadcast(data, self._claim.newest_port())
            except SeatError as error:
                if error.args != (SUPERSEDED,):
                    raise

    def _collect(self, taken: Inbox) -> list[tuple[int, bytes]]:
        messages = self._broadcaster.deliver(self._inbox)
        taken.update(self._inbox)
        self._inbox.clear()
        return messages

    def _step(self, failed: list[int]) -> None:
        member, began = self._usable(), now()
        member.step(began, failed)
        if self._listeners:
            if member.was_given_up(began):
                self._listeners.note_loss()
            self._listeners.note(member.leader(now()))
        if member.ahead and not self._warned:
            self._warned = True
            log.warning(
                "in monitor %r the clock of seat %d is ahead of seat %d's, so the two cannot agree; "
                "members that share no clock need gamma",
                *(self._block.header.name, min(member.ahead), self._seat),
            )

    def _leave(self, reason: str) -> None:
        """It may run again, so a call that was interrupted can be repeated."""
        self._ending = self._ending or reason
        try:
            self._listeners.end()
            if self._claim.holds():
                self._member.leave()
        finally:
            self._claim.release()
            self._stop.wake()

    def _run(self) -> None:
        period = self._plan.period
        due = now() + period
        while not self._stop.wait((due - now()) / 1e6):
            try:
                self.step()
            except BaseException as error:
                if not self._ending:  # a member that cannot beat must not seem to lead
                    self._stepping.run(self._leave, f"this Monitor has left its group: {error!r}")
                    log.exception("monitor %r cannot step, and has left its group", self._block.header.name)
                return
            due += period
            if due < now():  # missed steps are not made up
                due = now() + period
