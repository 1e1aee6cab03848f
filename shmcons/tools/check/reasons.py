"""Adds to the reason for a violation: the usual surprises, and where fences would mend it."""

from typing import Any

from shmcons.algorithms.property_monitor import LINEARIZABILITY
from shmcons.checker.fencing import FenceSearch
from shmcons.checker.system import Capped, Limits, System
from shmcons.checker.verdict import HOLDS, VIOLATED, Ruling, examine
from shmcons.render.recording import Recording
from shmcons.traces.surprises import unseen_store, wrapped_count

_STATES_FOR_A_HINT = 200_000


def explain(found: Ruling, counterexample: Recording | None) -> str | None:
    """The reason, which the counterexample's header then has too."""
    if counterexample is None or found.breach is None:
        return found.reason
    steps, regions = list(counterexample.recorded_steps()), counterexample.regions
    remarks = [found.reason, wrapped_count(steps, regions)]
    if found.breach.broken == LINEARIZABILITY and _holds_under_sc(found.search.system, found.search.limits):
        cause = unseen_store(steps, regions) or "a store was not yet visible"
        remarks.append(
            f"it holds under sc, and fails here only because {cause}. An operation must see all that "
            "returned before it began, which takes a fence between the two"
        )
    reason = counterexample.about["reason"] = "; ".join(filter(None, remarks))
    return reason


def find_fences(system: System, limits: Limits, found: Ruling) -> tuple[list[dict[str, Any]] | None, str]:
    """The places; or None, and what to add to the reason for a violation."""
    if found.verdict != VIOLATED:
        return [] if found.verdict == HOLDS else None, ""
    if system.memory == "sc" or examine(system._replace(memory="sc"), limits).verdict == VIOLATED:
        return None, "; it is broken under sc as well, so no fence can mend it"
    try:
        places = FenceSearch(system, limits).smallest()
    except Capped as capped:
        return None, f"; the search for fences is incomplete, because {capped}"
    if places is None:
        advice = "give each access a line of its own"
        if system.memory == "c11" and system.setup.algorithm.spec is not None:
            advice += ", and begin each operation with a fence"
        return None, f"; no fences after its lines mend it, so {advice}"
    return [{"file": file, "line": line, "source": text} for file, line, text in places], ""


def _holds_under_sc(system: System, limits: Limits) -> bool:
    if system.memory == "sc":
        return False
    fewer = limits._replace(states=min(limits.states, _STATES_FOR_A_HINT))
    return examine(system._replace(memory="sc", judges_progress=False), fewer).verdict == HOLDS
