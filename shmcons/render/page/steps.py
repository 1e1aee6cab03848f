"""The data of the view that steps through a run (steps.js and panels.js).

Words go as text, since JavaScript's numbers have only 53 bits. Each distinct step is listed once, and says
whether it gives its register a new word, so the page works out no word for itself.
"""

from os.path import basename
from typing import Any, NamedTuple

from shmcons.algorithms.events import ENTER, INVOKE, LEAVE, RESPOND
from shmcons.algorithms.places import Place
from shmcons.registers.layout import region_of, register_name
from shmcons.render.listing import phrase
from shmcons.render.page.locks import locks_view
from shmcons.render.text import printable, readable
from shmcons.traces.kept_words import MOST_PROCS, MOST_STEPS
from shmcons.traces.replay import RecordedStep
from shmcons.traces.steps import WORD_KINDS
from shmcons.traces.transcript import Transcript

_UNKNOWN = "?"
_SHOWN_WHOLE = 16  # a region of up to this many registers shows even those that nobody touches


class _Action(NamedTuple):
    kind: str
    phrase: str
    place: int | None
    address: int | None = None
    word: str | None = None
    """As decoded. An operation has its call or its result here, and a critical section its name."""
    number: str | None = None
    sets: bool = False
    """Whether the register shows this word from now on."""


def is_small(procs: int, accesses: int) -> bool:
    """Whether a run can be stepped through."""
    return procs <= MOST_PROCS and accesses <= MOST_STEPS


def steps_view(recording: Transcript, is_ordered: bool = True) -> dict[str, Any]:
    """`is_ordered`: whether the steps took effect in this order."""
    about = recording.about
    fences = [Place(each["file"], each["line"], each["source"]) for each in about.get("fences") or ()]
    places = {place: number for number, place in enumerate(fences)}
    numbers = {address: str(word) for address, word, _ in about.get("initial", ())}
    actions: dict[_Action, int] = {}
    seats, order = [], []
    for index, (recorded, step) in enumerate(
        zip(recording.recorded_steps(), recording.described(), strict=True)
    ):
        if not is_ordered and recorded.kind == "load" and recorded.value is not None:
            step["note"] = (
                None if str(recorded.value) == numbers.get(recorded.operand, "0") else "out of clock order"
            )
        place = places.setdefault(recorded.place, len(places)) if recorded.place else None
        action = _action(recorded, step, place, recording.sets_its_register(index, recorded))
        if action.sets:
            numbers[recorded.operand] = str(action.number)
        seats.append(recorded.seat)
        order.append(actions.setdefault(action, len(actions)))
    return {
        "procs": about["procs"],
        "culprit": recording.culprit,
        "allowed": [readable(str(each)) for each in about.get("allowed", ())],
        "race": about.get("race", []),
        "links": {index: [other for _, other in links] for index, links in recording.links.items()},
        "locks": locks_view(recording),
        "heldUp": about.get("held_up", []),
        "hasBuffers": about.get("memory") == "tso" or any(each.kind == "buffer" for each in actions),
        "regions": _regions(recording, {each.address for each in actions if each.address is not None}),
        "places": [
            [printable(basename(each.file)), each.line, printable(each.text), each in fences]
            for each in places
        ],
        "actions": list(actions),
        "seats": seats,
        "order": order,
    }


def _regions(recording: Transcript, touched: set[int]) -> list[dict[str, Any]]:
    """With the address, the name and the first word of each register that may be shown."""
    about, regions = recording.about, recording.regions
    initial = {address: meaning or str(word) for address, word, meaning in about.get("initial", ())}
    locks = {name for name, *_ in about.get("blocking", ())}
    registers: dict[str, list[Any]] = {region.name: [] for region in regions}
    for address in sorted(touched.union(initial, *(each for each in regions if each.size <= _SHOWN_WHOLE))):
        name = region_of(regions, address).name
        word = initial.get(address, about.get("zeros", {}).get(name, "0"))
        registers[name].append([address, printable(register_name(regions, address)), printable(word)])
    return [
        {
            "name": printable(each.name),
            "isWhole": each.size <= _SHOWN_WHOLE,
            "registers": registers[each.name],
        }
        for each in regions
        if each.name not in locks
    ]


def _action(recorded: RecordedStep, step: dict[str, Any], place: int | None, sets: bool) -> _Action:
    kind, value, meaning = recorded.kind, recorded.value, step["meaning"]
    if kind in (INVOKE, RESPOND):
        return _Action(kind, phrase(step), place, word=readable(str(value)))
    if kind in (ENTER, LEAVE) and isinstance(value, dict):
        return _Action(kind, phrase(step), place, word=readable(value["name"]))
    if step["register"] is None:
        return _Action(kind, phrase(step), place)
    if kind in WORD_KINDS:
        number = step["value"] = _known(value)
    else:
        number, meaning = _known(value["new"]), meaning and meaning["new"]
    return _Action(kind, phrase(step), place, recorded.operand, printable(meaning or number), number, sets)


def _known(word: object) -> str:
    return _UNKNOWN if word is None else str(word)
