"""The data of the view that steps through a run (steps.js).

Words go as text, since JavaScript's numbers have only 53 bits. Each distinct step is listed once.
"""

from collections.abc import Hashable
from os.path import basename
from typing import Any

from shmcons.algorithms.events import INVOKE, RESPOND
from shmcons.algorithms.places import Place
from shmcons.algorithms.watch import LINEARIZABILITY
from shmcons.registers.layout import region_of, register_name
from shmcons.render.listing import phrase
from shmcons.render.text import printable
from shmcons.traces.kept_words import MOST_PROCS, MOST_STEPS
from shmcons.traces.moments import WORD_KINDS
from shmcons.traces.replay import Moment
from shmcons.traces.transcript import Transcript

_UNKNOWN = "?"
_SHOWN_WHOLE = 16  # a region of up to this many registers shows even those that nobody touches


def is_small(procs: int, accesses: int) -> bool:
    """Whether a run can be stepped through."""
    return procs <= MOST_PROCS and accesses <= MOST_STEPS


def steps_view(recording: Transcript, is_ordered: bool = True) -> dict[str, Any]:
    """`is_ordered`: whether the steps took effect in this order."""
    about, regions = recording.about, recording.regions
    numbers: dict[Hashable, int] = {}
    places: dict[Place, int] = {}
    actions: list[list[Any]] = []
    seats, order = [], []
    for moment in recording.moments():
        key = moment.kind, moment.operand, repr(moment.value), moment.place
        if key not in numbers:
            numbers[key] = len(actions)
            place = places.setdefault(moment.place, len(places)) if moment.place else None
            actions.append([*_action(recording, moment), place])
        seats.append(moment.seat)
        order.append(numbers[key])
    numbers_at_start = {address: str(word) for address, word, _ in about.get("initial", ())}
    initial = {address: meaning or str(word) for address, word, meaning in about.get("initial", ())}
    touched = {address for _, _, address, *_ in actions if address is not None}
    shown = touched.union(initial, *(region for region in regions if region.size <= _SHOWN_WHOLE))
    registers: dict[str, list[Any]] = {region.name: [] for region in regions}
    for address in sorted(shown):
        name = region_of(regions, address).name
        word = initial.get(address, about.get("zeros", {}).get(name, "0"))
        registers[name].append([address, printable(register_name(regions, address)), printable(word)])
    return {
        "procs": about["procs"],
        "initial": list(numbers_at_start.items()),
        "isOrdered": is_ordered,
        "misfit": _misfit(about),
        "hasBuffers": about.get("memory") == "tso" or any(kind == "buffer" for kind, *_ in actions),
        "regions": [
            {
                "name": printable(each.name),
                "isWhole": each.size <= _SHOWN_WHOLE,
                "registers": registers[each.name],
            }
            for each in regions
        ],
        "places": [[printable(basename(each.file)), each.line, printable(each.text)] for each in places],
        "actions": actions,
        "seats": seats,
        "order": order,
    }


def _misfit(about: dict[str, Any]) -> dict[str, Any] | None:
    """Older files do not say what the spec allowed. Their reason is then all that is shown."""
    if about.get("broken") != LINEARIZABILITY or "allowed" not in about:
        return None
    return {
        "culprit": about.get("culprit", -1),
        "allowed": [printable(str(each)) for each in about["allowed"]],
    }


def _action(recording: Transcript, moment: Moment) -> tuple[str, str, int | None, str | None, str | None]:
    """Its kind and its phrase; and for an access, the address, and the word as decoded and as a number.

    In the place of the word, an operation has its call or its result.
    """
    step = recording.describe(moment)
    if moment.kind in (INVOKE, RESPOND) and moment.value is not None:
        return moment.kind, phrase(step), None, printable(str(moment.value)), None
    if step["register"] is None:
        return moment.kind, phrase(step), None, None, None
    if moment.kind in WORD_KINDS:
        word = step["value"] = _known(moment.value)
    else:
        step["value"] = {key: _known(each) for key, each in moment.value.items()}
        word = step["value"]["new"]
    return moment.kind, phrase(step), moment.operand, printable(moment.meaning or word), word


def _known(word: object) -> str:
    return _UNKNOWN if word is None else str(word)
