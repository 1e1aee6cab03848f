"""Turns a user's seconds and names into a block's settings, a plan and atom numbers."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from shmcons.arguments import duration, whole
from shmcons.protocols.timeliness import board
from shmcons.protocols.timeliness.plan import LINK_SLOTS, MAX_PROCS, MonitorPlan

MAX_PREDICATES = 64
CHOSEN = ("procs", "delta", "period", "gamma", "lazy", "predicates")
"""The settings that members choose. The others are sizes, which the block's creator has fixed."""

_LOG_WORDS = 8192
_SHORTEST, _LONGEST = 0.001, 3600.0


def monitor_settings(
    procs: int,
    delta: float,
    period: float,
    *,
    gamma: float | None = None,
    lazy: bool = False,
    predicates: Iterable[str] = (),
) -> dict[str, Any]:
    names = list(predicates)
    for name in names:
        if not isinstance(name, str):
            raise TypeError(f"a predicate's name must be a string, not {name!r}")
        if name in ("link", "crashed"):
            raise ValueError(f"{name!r} names a built-in atom; give the predicate another name")
    whole("the number of predicates", len(names), 0, MAX_PREDICATES)
    return {
        "kind": "monitor",
        "procs": whole("procs", procs, 1, MAX_PROCS),
        "delta": _seconds("delta", delta),
        "period": _seconds("period", period),
        "gamma": None if gamma is None else _seconds("gamma", gamma),
        "lazy": bool(lazy),
        "predicates": sorted(names),
        "link_slots": LINK_SLOTS,
        "log_words": _LOG_WORDS,
    }


def plan_of(settings: Mapping[str, Any]) -> MonitorPlan:
    """The plan of a monitor block, whose unit of time is the microsecond."""
    return MonitorPlan(
        settings["procs"],
        microseconds(settings["delta"]),
        microseconds(settings["period"]),
        gamma=None if settings["gamma"] is None else microseconds(settings["gamma"]),
        lazy=settings["lazy"],
        predicates=len(settings["predicates"]),
        link_slots=settings["link_slots"],
        log_words=settings["log_words"],
    )


def recorded_plan(settings: Mapping[str, Any]) -> MonitorPlan | None:
    """The plan of a stored block, or None if a setting is unknown, missing or out of range."""
    try:
        sizes = {key: whole(key, settings[key], 1) for key in ("link_slots", "log_words")}
        understood = monitor_settings(**{key: settings[key] for key in CHOSEN}) | sizes
    except (KeyError, TypeError, ValueError):
        return None
    return plan_of(settings) if understood == settings else None


def microseconds(seconds: float) -> int:
    return round(seconds * 1e6)


def atom_number(atom: object, procs: int, predicates: Sequence[str]) -> int:
    def seat(value: object) -> int:
        return whole(f"a seat in {atom!r}", value, 0, procs - 1)

    match atom:
        case ("link", sender, receiver):
            if seat(sender) == seat(receiver):
                raise ValueError(f"a link joins two different seats, unlike {atom!r}")
            return board.link(procs, seat(sender), seat(receiver))
        case ("crashed", owner):
            return board.crashed(procs, seat(owner))
        case (str(name), owner) if name in predicates:
            return board.predicate(procs, predicates.index(name), seat(owner))
    forms = ["('link', sender, receiver)", *(f"({name!r}, seat)" for name in ("crashed", *predicates))]
    raise ValueError(f"{atom!r} is not an atom; a candidate is a list of {' or '.join(forms)}")


def _seconds(name: str, value: float) -> float:
    seconds = microseconds(min(duration(name, value), 2 * _LONGEST)) / 1e6  # so 0.1 + 0.2 matches 0.3
    if not _SHORTEST <= seconds <= _LONGEST:
        raise ValueError(f"{name} must be from {_SHORTEST} to {_LONGEST:g} seconds, not {value!r}")
    return seconds
