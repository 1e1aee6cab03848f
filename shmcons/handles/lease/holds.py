"""Who holds a term: the public Term, re-entry, and `with` blocks.

Each `acquire` gives a Term of its own, which is one *hold* on a TermState. The last hold to go ends the term.
This is compiled so that no signal handler runs inside it: `with` always releases.
"""

import sys
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from functools import partial
from opcode import opname
from typing import Any
from weakref import ref

from shmcons.blocks.kernel import as_one_step
from shmcons.errors import Error, LeaseLost
from shmcons.handles.cell.native import own_pid
from shmcons.handles.lease.pool_jobs import current_job
from shmcons.handles.lease.term import FORKED, RELEASED, TermState
from shmcons.handles.unpatched import thread
from shmcons.registers.port import ENGINE

# Only a release ends a hold. If dropping its last reference did, a careless program would run unprotected.
_unreleased: "set[Term]" = set()
_caller: "ContextVar[Caller | None]" = ContextVar("shmcons.caller", default=None)

_BEGINS_WITH = {"SETUP_WITH", "BEFORE_WITH", "BEFORE_ASYNC_WITH", "LOAD_SPECIAL"}  # from 3.10 to 3.15
_OWN_FRAMES = 0 if ENGINE == "compiled" else 2


class Caller:
    """A thread, a greenlet, a task or a pool's job, within one context.

    So a job does not enter the term that an earlier job fetched for somebody else, on the same thread.
    """

    def __init__(self, place: object) -> None:
        self.place = place
        self.terms: dict[bytes, TermState] = {}  # by block, for leases of one slot


def current_caller() -> Caller:
    native_id, task, caller = thread.get_native_id(), _current_task(), _caller.get()
    is_main = task is None and native_id == own_pid()  # under gevent, a pool's threads are greenlets
    place = native_id, task, None if is_main else current_job()
    if caller is None or caller.place != place:
        caller = Caller(place)
        _caller.set(caller)
    return caller


def _current_task() -> object:
    """A weak reference to the running task, or to a greenlet that is not its thread's first."""
    asyncio: Any = sys.modules.get("asyncio")
    if hasattr(asyncio, "current_task") and asyncio._get_running_loop() and (task := asyncio.current_task()):
        return ref(task)
    greenlets: Any = sys.modules.get("greenlet")
    if hasattr(greenlets, "getcurrent") and greenlets.getcurrent().parent is not None:
        return ref(greenlets.getcurrent())
    return None


def term_to_reenter(lease: Any, spec: Any, caller: Caller) -> TermState | None:
    """With several slots, only the term of the handle's own `with` block."""
    if lease.plan.slots == 1:
        state = caller.terms.get(lease.block.header.id)
    else:
        blocks = spec.with_blocks.get(caller)
        state = blocks[-1].term._state if blocks else None
    return state if state is not None and state.loss() is None else None


class Exit:
    """What `with` looks up before it enters, and calls when it leaves, perhaps in another thread or task.

    CPython 3.14 can raise a signal handler's exception just after `__enter__`, and then drops this uncalled.
    """

    def __init__(self, target: Any, is_async: bool) -> None:
        self._caller = None if isinstance(target, Term) else current_caller()
        self._earlier_entries, self._is_async = target._entries(self._caller), is_async
        self._target = target

    def __call__(self, *_: object) -> Awaitable[None] | None:
        target, self._target = self._target, None
        if target is not None:
            target._leave(self._caller)
        return _nothing() if self._is_async else None

    def __dealloc__(self) -> None:
        if self._target is not None and self._target._entries(self._caller) > self._earlier_entries:
            self._target._leave(self._caller)


class ExitMethod:
    def __init__(self, is_async: bool = False) -> None:
        self._is_async = is_async

    def __get__(self, target: Any, owner: object) -> Callable[..., Any]:
        leave = _leave_async if self._is_async else _leave
        if target is None:
            return leave
        # An ExitStack, say, may be dropped by a program that means to go on holding.
        return Exit(target, self._is_async) if _is_asked_by_with() else partial(leave, target)


def _is_asked_by_with() -> bool:
    frame = sys._getframe(_OWN_FRAMES)
    return opname[frame.f_code.co_code[frame.f_lasti]] in _BEGINS_WITH


def _leave(target: Any, *_: object) -> None:
    target._leave(_caller.get())


async def _leave_async(target: Any, *_: object) -> None:
    _leave(target)


async def _nothing() -> None:
    pass


class Term:
    """A spell of holding a lease. It ends with `release`, with its `with` block, or by a takeover."""

    def __init__(self, state: TermState, spec: Any) -> None:
        """It holds nothing until `_begin`, so that its maker can first note it for release."""
        self._state: TermState | None = state
        self._spec, self._name, self._slot = spec, spec.name, state.slot.number
        self._pid, self._token, self._entered = state.pid, 0, 0
        self._within: WithBlock | None = None

    @property
    def token(self) -> int:
        """The fencing token: greater than that of every earlier term of its slot. Pass it with each write."""
        state = self._state
        return self._token if state is None else state.token

    @property
    def slot(self) -> int:
        """Which of the lease's slots this term holds, counting from 0."""
        return int(self._slot)

    @property
    def lost(self) -> bool:
        """Once true, it stays true. False may be out of date by the time that you act on it."""
        return self._loss() is not None

    def check(self) -> None:
        """Raise LeaseLost if the term is over."""
        loss = self._loss()
        if loss is not None:
            raise LeaseLost(f"the term of {self._name!r} with token {self.token} is over: {loss}")

    def release(self) -> None:
        """It does nothing to a later term, and nothing to the parent's in a forked child."""
        state = as_one_step(Term._detach, self)
        if state is None:
            return
        spec, self._spec = self._spec, None  # a Term that is kept must not keep the block
        spec.terms.discard(self)
        if self._within is not None:
            self._within.terms.discard(self)
            self._within = None
        if self in _unreleased:
            _unreleased.discard(self)
            if as_one_step(TermState.drop_hold, state):
                state.end()

    def __enter__(self) -> "Term":
        """Whoever enters a term that another thread or task has fetched for it, becomes its holder."""
        self._entered += 1
        state = self._state
        try:
            if state is not None and state.holds == 1 and state.caller is not None:
                state.assign(current_caller())
        except BaseException:
            self.release()
            raise
        return self

    __exit__ = ExitMethod()

    async def __aenter__(self) -> "Term":
        return self.__enter__()

    async def __aexit__(self, *_: object) -> None:
        self.release()

    def __repr__(self) -> str:
        return f"<Term of {self._name!r}, slot {self._slot}, token {self.token}>"

    def _begin(self, caller: Caller | None) -> bool:
        """False if the term has ended meanwhile. With no caller, nobody can enter it again."""
        state = self._state
        if state is None or not as_one_step(TermState.add_hold, state):
            return False
        _unreleased.add(self)
        self._spec.terms.add(self)
        state.assign(caller)
        blocks = self._spec.with_blocks.get(caller)
        if blocks:
            self._within = blocks[-1]
            blocks[-1].terms.add(self)
        return True

    def _detach(self) -> TermState | None:
        state = self._state
        if state is not None:
            self._token, self._state = state.token, None
        return state

    def _loss(self) -> str | None:
        state = self._state
        if state is not None:
            return state.loss()
        return RELEASED if self._pid == own_pid() else FORKED

    def _entries(self, _: object) -> int:
        return self._entered

    def _leave(self, _: object) -> None:
        self.release()


class WithBlock:
    """A `with` on a Lease. Its end also releases what its caller acquired inside, through that handle."""

    def __init__(self, term: Term) -> None:
        self.term = term
        self.terms: set[Term] = set()


class HeldInWith:
    """Gives Lease its `with`. The subclass has `_spec` and `acquire`."""

    def __enter__(self: Any) -> Any:
        self._push(self.acquire())
        return self

    __exit__ = ExitMethod()
    __aexit__ = ExitMethod(True)

    def _push(self: Any, term: Term) -> None:
        """Just after acquiring it, which has noted the caller."""
        self._spec.with_blocks.setdefault(_caller.get(), []).append(WithBlock(term))

    def _entries(self: Any, caller: Caller) -> int:
        return len(self._spec.with_blocks.get(caller, ()))

    def _leave(self: Any, caller: Caller | None) -> None:
        every = self._spec.with_blocks
        if caller not in every:  # as when an ExitStack is closed in another thread
            callers = list(every)
            if len(callers) != 1:
                raise Error(f"this thread or task is in no `with` block of {self._spec.name!r}")
            caller = callers[0]
        block = every[caller].pop()
        if not every[caller]:
            del every[caller]
        for term in [*block.terms, block.term]:
            term.release()
