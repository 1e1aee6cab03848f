"""A recorded run as plain text: a line for each step, or a column for each seat."""

import os
from collections.abc import Callable, Iterator
from typing import Any

from shmcons.algorithms.property_monitor import name_seats
from shmcons.render.text import aligned, printable, readable
from shmcons.traces.steps import ACCESS_KINDS, has_failed
from shmcons.traces.transcript import Transcript

Step = dict[str, Any]

_MOST_COLUMNS = 4
_PHRASES = {
    "start": "{value}",
    "load": "loads {register}: {value}",
    "store": "stores {register} = {value}",
    "buffer": "buffers {register} = {value}",
    "drain": "({register} = {value} lands)",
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
    "retire": "stops for good",
    "progress": "gets on",
    "may_stop": "could stop, and goes on",
    "block": "waits for {value[name]}",
    "acquire": "acquires {value[name]}",
    "release": "releases {value[name]}",
    "not_held": "releases {value[name]}, which it does not hold",
    "wait": "waits on {value[name]}",
    "wake": "wakes, and has {value[lock]} again",
    "notify": "notifies {value[name]}: wakes",
    "reach": "reaches {value}",
    "cut": "stops at its bound",
    "stuck": "waits for ever",
    "raise": "raises {value}",
    "kill": "is killed",
    "stop": "is stopped",
    "resume": "is resumed",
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
    if kind == "return" and value is None:
        return "returns"
    if kind == "fence" and value:
        return f"{phrases[kind]} ({value})"
    if kind == "notify":
        woken = name_seats(value["woken"]) if value["woken"] else "nobody"
        return readable(f"{phrases[kind].format_map(step)} {woken}")
    if kind in ("enter", "leave") and isinstance(value, dict):
        return readable(f"{phrases[kind]} {value['name']}")
    if step["register"] is None:
        return readable(phrases[kind].format_map(step))
    text = (
        _atomic(step)
        if kind == "atomic"
        else phrases[kind].format_map({**step, "value": step["meaning"] or value})
    )
    return printable(f"{text} ({step['note']})" if step["note"] else text)


def _atomic(step: Step) -> str:
    value, meanings = step["value"], step["meaning"] or {}
    old, what = meanings.get("old") or value["old"], f"{value['instruction']} on {step['register']}"
    if has_failed(value):
        return f"{what} fails: it is {old}, expected {meanings.get('expected') or value['operands'][0]}"
    return f"{what}: {old} -> {meanings.get('new') or value['new']}"


def as_text(recording: Transcript) -> str:
    return "\n".join(columns(recording) if recording.about["procs"] <= _MOST_COLUMNS else log(recording))


def heading(recording: Transcript) -> str:
    about = recording.about
    if "broken" in about:
        return readable("{protocol}, {procs} processes, memory {memory}: {reason}".format_map(about))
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
    for step in recording.described(ACCESS_KINDS.__contains__):
        is_access = step["kind"] in ACCESS_KINDS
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
