"""The stress of a Lease and of `once`. Processes mark their tokens or their runs in the run's registers."""

import time
from contextlib import closing, suppress
from functools import partial
from random import Random
from typing import Any, NamedTuple

from shmcons.blocks.named import open_named
from shmcons.errors import Error, MissingBlockError
from shmcons.handles.cell import waiting
from shmcons.handles.lease import Lease, bid, contender, handle, openings, results, spec
from shmcons.handles.lease.sweep import remove_if_abandoned
from shmcons.handles.once import call, functions
from shmcons.tools.stress.handles.caller import INTERRUPT, REENTER, Caller, Script
from shmcons.tools.stress.handles.workload import Workload, is_calm
from shmcons.traces.attempts import Outcome

_CONTENDING = bid, contender, openings, spec, waiting


class Held(NamedTuple):
    slot: int
    token: int
    before: int
    """The highest token that anyone had marked for this slot before this term was asked for."""
    during: int
    """The same, while it was held."""
    lost: bool
    """Asked after reading `during`."""


class LeaseCalls(Workload):
    """Each takes two terms, with a handle for each, so the block comes and goes.

    With one slot it enters each term again. Every other process also tries to remove the lease as idle.
    """

    kind, handlers, modules, typical_steps = "lease", (INTERRUPT, REENTER), (handle, *_CONTENDING), 400

    @staticmethod
    def draw_settings(draw: Random) -> dict[str, Any]:
        return {"frozen_after": draw.choice([None, 0.001]), "slots": draw.choice([1, 1, 2, 3]), "timeout": 0}

    @staticmethod
    def count(settings: dict[str, Any], procs: int) -> dict[str, int]:
        return {"with_slots": int(settings["slots"] > 1), "deposed": 0}

    def work(self, caller: Caller, seat: int) -> None:
        new_handle, blocks = partial(Lease, self.name, **self.settings), set()
        caller.reenter = lambda: new_handle().acquire().release()
        for turn in range(2):
            with closing(caller.until_done(new_handle)) as lease:
                if turn and seat % 2:
                    caller.attempt(partial(lease.remove, if_idle=True))
                self._hold(caller, seat, lease)
                blocks.add(lease._spec.lease().block.header.id)
            time.sleep(caller.draw.uniform(0, 0.002))
        caller.counts["renewed_blocks"] += len(blocks) - 1

    def _hold(self, caller: Caller, seat: int, lease: Lease) -> None:
        def highest(slot: int) -> int:
            return max(caller.port.load(self.marks[slot, other]) for other in range(self.procs))

        before = [highest(slot) for slot in range(self.settings["slots"])]
        with caller.until_done(lease.acquire) as term:
            caller.port.store(self.marks[term.slot, seat], term.token)
            if self.settings["slots"] == 1:
                with closing(Lease(self.name, **self.settings)) as other:
                    inner = caller.attempt(other.acquire)
                    was_interrupted = INTERRUPT in caller.counts
                    if not (term.lost or (inner.token == term.token if inner else was_interrupted)):
                        raise Error("a holder could not enter its term again")
                    caller.counts["nested_holds"] += bool(inner)
            during = max(highest(term.slot) for _ in range(8))
            caller.findings.append(Held(term.slot, term.token, before[term.slot], during, lost := term.lost))
            caller.counts["deposed"] += lost

    def fault_in(self, findings: list[Any], scripts: list[Script]) -> str | None:
        if len({(held.slot, held.token) for held in findings}) < len(findings):
            return "two terms had one token"
        for held in findings:
            if held.token <= held.before:
                return "a token was no higher than an earlier one"
            if held.during > held.token and not held.lost:
                return "a holder did not know of a later term"
            if held.lost and self.settings["frozen_after"] is None:
                return "a live holder was deposed, though it had set no frozen_after"
        return None

    @staticmethod
    def fault_afterwards(name: str, settings: dict[str, Any], outcome: Outcome) -> str | None:
        with suppress(MissingBlockError):
            if not remove_if_abandoned(block := open_named(name)) and block.has_name():
                return "a lease that nobody uses could not be swept away"
        return None


class OnceCalls(Workload):
    """The function marks its seat. The finding is the result."""

    kind, handlers, typical_steps = "once", (INTERRUPT,), 250
    modules = functions, call, results, *_CONTENDING

    @staticmethod
    def draw_settings(draw: Random) -> dict[str, Any]:
        return {"frozen_after": draw.choice([None, 0.001]), "timeout": 0, "max_bytes": 4096}

    def work(self, caller: Caller, seat: int) -> None:
        def function() -> str:
            for _ in range(20):
                caller.port.store(self.marks[0, seat], 1)
            return f"from {caller.script.number}" * (1 + 20 * (seat % 2))  # too long for a record, or not

        caller.findings.append(
            caller.until_done(partial(functions.once, self.name, function, **self.settings))
        )

    def fault_in(self, findings: list[Any], scripts: list[Script]) -> str | None:
        return f"once gave {len(set(findings))} results" if len(set(findings)) > 1 else None

    @staticmethod
    def fault_afterwards(name: str, settings: dict[str, Any], outcome: Outcome) -> str | None:
        runners = sum(outcome.memory)
        if is_calm(outcome, INTERRUPT) and settings["frozen_after"] is None and runners != 1:
            return f"{runners} callers ran the function, and none had failed"
        return None
