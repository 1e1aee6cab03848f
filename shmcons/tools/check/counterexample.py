"""From a search's trace to a recording, with registers, meanings and source lines."""

from shmcons.algorithms.base import Judged
from shmcons.checker.locating import locate
from shmcons.checker.requests import CUT_OFF, START, STORE
from shmcons.checker.search import Search
from shmcons.render.recording import Recording
from shmcons.traces.moments import Narrator, opening
from shmcons.traces.replay import Moment


def record(search: Search, name: str) -> Recording | None:
    if search.trace is None or search.breach is None:
        return None
    system, setup, algorithm = search.system, search.system.setup, search.system.setup.algorithm
    narrator, moments = Narrator(setup.regions, algorithm.describe_word), []
    for step, calls in zip(search.trace, locate(search.trace, system, search.limits.steps), strict=True):
        if step.value is CUT_OFF:
            step = step._replace(kind="cut", value=None)
        elif step.kind == START and isinstance(algorithm, Judged):
            step = step._replace(value=algorithm.describe_input(step.value))
        moments.append(narrator.moment(*step, calls[0][0] if calls else None))
    for index, origin in search.older.items():
        moments[index] = _with_origin(moments[index], None if origin is None else moments[origin])
    about = {"protocol": name, "procs": setup.procs, "memory": system.memory, **search.breach._asdict()}
    about |= opening(setup.regions, algorithm.describe_word)
    if search.older:
        about["older"] = [list(pair) for pair in search.older.items()]
    return Recording(about, setup.regions, moments.__iter__)


def _with_origin(moment: Moment, origin: Moment | None) -> Moment:
    if isinstance(moment.value, dict):  # an atomic, whose phrase has no room for a meaning
        return moment
    if moment.kind == STORE:
        note = "ordered before an earlier step's store"
    elif origin is None:
        note = "older: the initial word"
    else:
        note = f"older: seat {origin.seat}'s store" + (
            f" in line {origin.place.line}" if origin.place else ""
        )
    return moment._replace(meaning=f"{moment.meaning or moment.value} ({note})")
