"""The base of the algorithms that call one kind of handle, and judge what the calls returned."""

from random import Random
from types import ModuleType
from typing import Any, ClassVar

from shmcons.algorithms.base import Judged, Standing
from shmcons.algorithms.port import AlgorithmPort
from shmcons.registers.layout import Layout
from shmcons.tools.stress.handles.caller import Caller, Life, Script
from shmcons.traces.attempts import Outcome


class Workload(Judged):
    """Each process has a Script for its input, and returns a Life."""

    kind: ClassVar[str]
    handlers: ClassVar[tuple[str, ...]]
    modules: ClassVar[tuple[ModuleType, ...]]
    """Those whose lines are steps. A life runs about `typical_steps` of them."""

    def __init__(self, procs: int, layout: Layout, *, name: str, settings: dict[str, Any]) -> None:
        self.procs, self.name, self.settings = procs, name, settings
        self.step = layout.add("STEP").start
        self.marks = layout.add("MARK", settings.get("slots", 1), procs)

    @staticmethod
    def draw_settings(draw: Random) -> dict[str, Any]:
        """The handle's keywords."""
        raise NotImplementedError

    @staticmethod
    def may_wait(settings: dict[str, Any], callers: int) -> bool:
        """Whether so many callers can be in each other's way."""
        return True

    def work(self, caller: Caller, seat: int) -> None:
        raise NotImplementedError

    def fault_in(self, findings: list[Any], scripts: list[Script]) -> str | None:
        raise NotImplementedError

    @staticmethod
    def fault_afterwards(name: str, settings: dict[str, Any], outcome: Outcome) -> str | None:
        """What shows only once all have ended, or to a caller who comes then."""
        return None

    @staticmethod
    def count(settings: dict[str, Any], procs: int) -> dict[str, int]:
        """What a run with these settings adds to the campaign's counts."""
        return {}

    def process(self, port: AlgorithmPort, seat: int) -> Life:
        files = {str(module.__file__) for module in self.modules}
        return Caller(port, self.step, files).live(lambda caller: self.work(caller, seat))

    def judge(self, standing: Standing) -> str | None:
        lives: list[Any] = list(standing.returned)
        scripts: list[Any] = list(standing.inputs)
        harm: str | None = next((life.harm for life in lives if life.harm), None)
        return harm or self.fault_in([each for life in lives for each in life.findings], scripts)


def lives_in(outcome: Outcome) -> list[Life]:
    return [each.decision for each in outcome.attempts if each.returned]


def is_calm(outcome: Outcome, handler: str) -> bool:
    """Whether every process returned, and none met this handler."""
    lives = lives_in(outcome)
    return len(lives) == len(outcome.attempts) and not any(handler in dict(life.counts) for life in lives)
