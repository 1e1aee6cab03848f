"""The stress of an Agreement: each process proposes once, often with more callers than seats."""

import time
from random import Random
from types import FrameType
from typing import Any, NamedTuple

from shmcons.algorithms.agreement import find_disagreement
from shmcons.blocks import named
from shmcons.errors import SeatError
from shmcons.handles.agreement import handle
from shmcons.handles.agreement.decision import Decision
from shmcons.protocols.binary.registry import BUILT_IN
from shmcons.protocols.values import reduction
from shmcons.tools.stress.handles.caller import HANDLERS, INTERRUPT, Caller, Script
from shmcons.tools.stress.handles.workload import Workload, is_calm, lives_in
from shmcons.traces.attempts import Outcome

_SHORTCUT, _SHORTCUT_LINES = reduction.Reduction.is_uncontested.__code__, 9


class Answer(NamedTuple):
    """What one call of `propose` returned."""

    proposed: str
    value: Any
    won: bool


class AgreementCalls(Workload):
    kind, handlers, modules, typical_steps = "agreement", HANDLERS, (named, handle, reduction), 90

    @staticmethod
    def draw_settings(draw: Random) -> dict[str, Any]:
        return {"procs": draw.choice([1, 2, 2, 3, 3, 4, 5, 8, 16]), "protocol": draw.choice([*BUILT_IN])}

    @staticmethod
    def may_wait(settings: dict[str, Any], callers: int) -> bool:
        return bool(callers > settings["procs"])

    @staticmethod
    def count(settings: dict[str, Any], procs: int) -> dict[str, int]:
        return {"runs": 1, "crowded_runs": int(procs > settings["procs"]), "contested": 0}

    def work(self, caller: Caller, seat: int) -> None:
        value, agreement = caller.script.value, None
        lines_to_nap = caller.draw.randint(1, _SHORTCUT_LINES)

        def propose() -> Decision:
            nonlocal agreement
            agreement = agreement or handle.Agreement(self.name, timeout=0, **self.settings)
            return agreement.propose(value)

        def on_line(frame: FrameType) -> None:
            nonlocal lines_to_nap
            if frame.f_code is reduction.Instances.__call__.__code__:
                caller.counts["contested"] = 1
            if frame.f_code is _SHORTCUT and (lines_to_nap := lines_to_nap - 1) == 0:
                time.sleep(caller.draw.uniform(0, 0.004))  # so that the others catch up, and contest

        def on_fork(childs: Decision, own: object) -> None:
            # A fork after the last store copies a finished call, and so its `won`.
            has_won = isinstance(own, Decision) and own.won
            caller.findings.append(Answer(value, childs.value, childs.won and not has_won))

        caller.on_line, caller.on_fork = on_line, on_fork
        caller.reenter = lambda: caller.findings.append(Answer(value, *propose()))
        caller.findings.append(Answer(value, *caller.until_done(propose)))

    def fault_in(self, findings: list[Any], scripts: list[Script]) -> str | None:
        winners = [answer for answer in findings if answer.won]
        if reason := find_disagreement((each.value for each in findings), [each.value for each in scripts]):
            return reason
        if len(winners) > 1:
            return f"{len(winners)} calls all won"
        if winners and winners[0].value != winners[0].proposed:
            return "a call won with a value that it did not propose"
        return None

    @staticmethod
    def fault_afterwards(name: str, settings: dict[str, Any], outcome: Outcome) -> str | None:
        answers = [answer for life in lives_in(outcome) for answer in life.findings]
        if is_calm(outcome, INTERRUPT) and not any(answer.won for answer in answers):
            return "every call returned, and none won"
        try:
            late = handle.decide(name, "late", timeout=0)
        except SeatError as error:
            return f"a late caller found no decision: {error}"
        return find_disagreement([late, answers[0].value], [each.input.value for each in outcome.attempts])
