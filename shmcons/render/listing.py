"""A recorded run as plain text: a line for each step, or a column for each seat."""

import os
from collections.abc import Callable, Iterator
from typing import Any

from shmcons.render.text import aligned, printable
from shmcons.traces.transcript import Transcript

Step = dict[str, Any]

_MOST_COLUMNS = 4
_PHRASES = {
    "start": "{value}",
    "load": "loads {register}: {value}",
    "store": "stores {register} = {value}",
    "buffer": "buffers {register} = {value}",
    "drain": "({register} = {value} lands)",
    "atomic": "{value[instruction]} on {register}: {value[old]} -> {value[new]}",
    "fence": "fences",
    "draw": "draws {value} from below {bound}",
    "enter": "enters the critical section",
    "leave": "leaves the critical section",
    "invoke": "calls {value}",
    "respond": "gets {value}",
    "fallback": "enters the fallback",
    "decide": "decides {value}",
    "return": "returns {value}",
    "lap": "returns, and starts again",
    "retire": "returns, and stops for good",
    "cut": "stops at its bound",
    "stuck": "waits for ever",
    "raise": "raises {value}",
    "kill": "is killed",
    "stop": "is stopped",
    "loop": "-- from here, the steps repeat for ever --",
}
_LOG_PHRASES = {
    **_PHRASES,
    "load": "load  {register} -> {value}",
    "store": "store {register} <- {value}",
    "buffer": "store {register} <- {value}",
    "drain": "drain {register} <- {value}",
    "fence": "fence",
    "draw": "draws {value} below {bound}",
}


def phrase(step: Step, phrases: dict[str, str] = _PHRASES) -> str:
    kind, value = step["kind"], step["value"]
    if kind == "start" and not isinstance(value, str):
        return "starts" if value is None else f"starts with input {value}"
    if kind in ("return", "respond") and value is None:
        return "returns" if kind == "return" else "is done"
    return printable(phrases[kind].format_map({**step, "value": step["meaning"] or value}))


def as_text(recording: Transcript) -> str:
    return "\n".join(columns(recording) if recording.about["procs"] <= _MOST_COLUMNS else log(recording))


def heading(recording: Transcript) -> str:
    about = recording.about
    if "broken" in about:
        return printable("{protocol}, {procs} processes, memory {memory}: {reason}".format_map(about))
    return printable(
        "{protocol}, {procs} processes, schedule {schedule}, memory {memory}, seed {seed}".format_map(about)
    )


def log(
    recording: Transcript, wanted: Callable[[int, Step], bool] = lambda number, step: True
) -> Iterator[str]:
    """Accesses are numbered. `wanted` is asked about each step, with the number of the latest access."""
    yield heading(recording)
    yield f"{'step':>8}  seat  event"
    phrases, accesses = _PHRASES if "broken" in recording.about else _LOG_PHRASES, 0
    for step in map(recording.describe, recording.moments()):
        is_access = step["kind"] in ("load", "store", "buffer", "atomic")
        accesses += is_access
        if wanted(accesses, step):
            seat = "" if step["kind"] == "loop" else step["seat"]
            line = (
                f"{accesses if is_access else '':>8}  {seat:>4}  {phrase(step, phrases):<44}  {_source(step)}"
            )
            yield line.rstrip()


def columns(recording: Transcript) -> Iterator[str]:
    seats = range(recording.about["procs"])
    rows = [["step", *(f"seat {seat}" for seat in seats), "line" * any(step["line"] for step in recording)]]
    loop = None
    for step in recording:
        if step["kind"] == "loop":
            loop = len(rows), phrase(step)
        else:
            lanes = (phrase(step) if step["seat"] == seat else "" for seat in seats)
            rows.append([f"{len(rows):>4}", *lanes, _source(step)])
    for number, line in enumerate(aligned(rows)):
        if loop and loop[0] == number:
            yield loop[1]
        yield line


def _source(step: Step) -> str:
    return printable(f"{os.path.basename(step['file'])}:{step['line']}") if step["file"] else ""
