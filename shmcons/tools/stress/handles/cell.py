"""The stress of a Cell: each update appends a word of its own to a list."""

from functools import partial
from random import Random
from typing import Any

from shmcons.handles.cell import handle, waiting
from shmcons.tools.stress.handles.caller import INTERRUPT, REENTER, Caller, Script
from shmcons.tools.stress.handles.workload import Workload


class CellCalls(Workload):
    """The findings are the lists that were written."""

    kind, handlers, modules, typical_steps = "cell", (INTERRUPT, REENTER), (handle, waiting), 40

    @staticmethod
    def draw_settings(draw: Random) -> dict[str, Any]:
        return {"procs": 2, "timeout": 0}

    def work(self, caller: Caller, seat: int) -> None:
        def append(word: str, words: list[str]) -> list[str]:
            caller.step()  # so that others can write between this read and its write
            return [*words, word]

        def update(turn: object) -> None:
            caller.findings.append(tuple(cell.update(partial(append, f"{caller.script.number}.{turn}"))))

        with handle.Cell[list[str]](self.name, [], **self.settings) as cell:
            caller.reenter = partial(update, "handler")
            for turn in range(8):
                caller.attempt(partial(update, turn))

    def fault_in(self, findings: list[Any], scripts: list[Script]) -> str | None:
        longest = max(findings, key=len, default=())
        if len(set(longest)) < len(longest):
            return "an update happened twice"
        if any(each != longest[: len(each)] for each in findings):
            return "an update was lost"
        return None
