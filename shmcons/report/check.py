"""The verdict of `check`, its table, and a counterexample with a column for each seat."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from shmcons.lab.check import HOLDS, INCOMPLETE, VIOLATED, Result, overall
from shmcons.registers.port import ENGINE
from shmcons.report.terminal import say, table

_PHRASES = {
    "start": "{value}",
    "load": "loads {register}: {value}",
    "store": "stores {register} = {value}",
    "buffer": "buffers {register} = {value}",
    "drain": "({register} = {value} lands)",
    "fence": "fences",
    "draw": "draws {value} from below {bound}",
    "return": "returns {value}",
    "raise": "raises {value}",
    "kill": "is killed",
}


def document(results: Sequence[Result]) -> dict[str, Any]:
    return {
        "verdict": overall(results),
        "engine": ENGINE,
        "states": sum(result.states for result in results),
        "seconds": sum(result.seconds for result in results),
        "checks": [asdict(result) for result in results],
    }


def show(results: Sequence[Result]) -> None:
    verdict, last = overall(results), results[-1]
    if verdict == VIOLATED:
        say(f"Violated: {last.reason}.", "bold red")
    elif verdict == HOLDS:
        states, seconds = sum(each.states for each in results), sum(each.seconds for each in results)
        say(f"Holds in all {states:,} states ({seconds:.1f} s).", "bold green")
    else:
        say("Incomplete: no violation was found, and this is not a pass.", "bold yellow")
    headings = ("part", "procs", "size", "restarts", "memory", "states", "seconds", "verdict")
    table(headings, map(_row, results))
    for reason in dict.fromkeys(each.reason for each in results if each.verdict == INCOMPLETE):
        say()
        say(f"Incomplete because {reason}.")
    if last.trace is not None:
        say()
        say(f"A shortest counterexample, under {last.memory}:")
        seats = range(last.procs)
        table(
            ["step", *(f"seat {seat}" for seat in seats)],
            (
                [number, *(_phrase(step) if step["seat"] == seat else "" for seat in seats)]
                for number, step in enumerate(last.trace, 1)
            ),
        )


def _row(result: Result) -> tuple[object, ...]:
    restarts = "any" if result.restarts is None else str(result.restarts)
    size, seconds = result.size or None, round(result.seconds, 2)
    return result.part, result.procs, size, restarts, result.memory, result.states, seconds, result.verdict


def _phrase(step: dict[str, Any]) -> str:
    if step["kind"] == "return" and step["value"] is None:
        return "stops"
    return _PHRASES[step["kind"]].format(**step)
