"""Turns a search's trace into a recording, with register names, meanings and source lines."""

from typing import Any

from shmcons.algorithms.base import Judged
from shmcons.checker.requests import CUT_OFF, START
from shmcons.checker.search import Search
from shmcons.checker.source_lines import locate
from shmcons.render.recording import Recording
from shmcons.traces.blocking_steps import in_single_steps
from shmcons.traces.steps import Narrator, opening


def record(search: Search, name: str, fences: list[dict[str, Any]] | None = None) -> Recording | None:
    if search.trace is None or search.breach is None:
        return None
    system, setup, algorithm = search.system, search.system.setup, search.system.setup.algorithm
    narrator, steps = Narrator(setup.regions, algorithm.describe_word), []
    for step, calls in zip(search.trace, locate(search.trace, system, search.limits.steps), strict=True):
        if step.value is CUT_OFF:
            step = step._replace(kind="cut", value=None)
        elif step.kind == START and isinstance(algorithm, Judged):
            step = step._replace(value=algorithm.describe_input(step.value))
        steps.append(narrator.step(*step, calls[0][0] if calls else None))
    about = {"protocol": name, "procs": setup.procs, "memory": system.memory, **search.breach._asdict()}
    about |= opening(setup.regions, algorithm.describe_word)
    shown = list(in_single_steps(steps, setup.regions, about.get("blocking", [])))
    places = {id(recorded): index for index, recorded in enumerate(shown)}
    moved: dict[int | None, int | None] = {None: None}
    moved |= {index: places[id(recorded)] for index, recorded in enumerate(steps) if id(recorded) in places}
    extras = {
        "older": [[moved[step], moved[origin]] for step, origin in search.older.items() if step in moved],
        "race": search.race and tuple(moved[step] for step in search.race),
        "fences": fences,
    }
    about |= {key: value for key, value in extras.items() if value}
    return Recording(about, setup.regions, shown.__iter__)
