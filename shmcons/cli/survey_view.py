"""Named blocks, as tables and JSON."""

import json
from collections.abc import Callable, Iterable
from operator import itemgetter
from typing import Any

from shmcons.cli.value_view import value_fields
from shmcons.render.text import plain_table, printable

_LONGEST_VALUE = 60  # characters of a value in a table
_MOST_DECISIONS = 20  # rows of a table; the JSON has them all


def show_list(blocks: list[dict[str, Any]], unlisted: dict[str, int]) -> None:
    """It shows no value, since one may be a secret."""
    print(f"{len(blocks):,} block{'' if len(blocks) == 1 else 's'}")
    if blocks:
        plain_table(["name", "kind", "seats", "held", "bytes", "state"], map(_row, blocks))
    for key, count in unlisted.items():
        if count:
            print(f"{count:,} more {'belongs' if count == 1 else 'belong'} to {key.replace('_', ' ')}")


def show_block(block: dict[str, Any], slot: int) -> None:
    print(printable(f"{block['name']}: {block['kind']}, {_state(block)}{_only_value(block)}"))
    settings = dict(block["settings"])
    settings.pop("default", None)  # a value, as stored
    constants = " ".join(f"{name}={value}" for name, value in settings.pop("constants", {}).items())
    facts = {
        **{key: block[key] for key in ("path", "id", "version", "bytes")},
        **settings,
        **({"constants": constants} if constants else {}),
        "held seats": _seats(block["held_seats"]),
        **({"value": _brief(block["value"])} if "value" in block else {}),
    }
    plain_table(["header", ""], ([key, str(value)] for key, value in facts.items()))
    if "slots" in settings and block.get("holders"):
        keys = "slot", "pid", "token", "last_beat"
        plain_table(["slot", "pid", "token", "last beat, s ago"], map(itemgetter(*keys), block["holders"]))
    if block.get("decisions"):
        _show_decisions(block["decisions"], slot)
    if "progress" in block:
        plain_table(["instance", f"stage of slot {slot}", "written", "registers"], block["progress"])


def document(block: dict[str, Any]) -> dict[str, Any]:
    plain = dict(block)
    if "decisions" in block:
        plain["decisions"] = [
            {"slot": slot, "seat": seat, **value_fields(value)} for slot, seat, value in block["decisions"]
        ]
    if "value" in block:
        plain |= value_fields(block["value"])
    if "progress" in block:
        plain["progress"] = [row._asdict() for row in block["progress"]]
    return plain


def _row(block: dict[str, Any]) -> list[object]:
    seats, held = block["settings"].get("procs"), len(block["held_seats"])
    return [block["name"], block["kind"], seats, held, block["bytes"], _state(block)]


def _show_decisions(decisions: list[Any], slot: int) -> None:
    shown = decisions[:_MOST_DECISIONS] + [each for each in decisions[_MOST_DECISIONS:] if each.slot == slot]
    plain_table(
        ["slot", "winning seat", "value"], ([each.slot, each.seat, _brief(each.value)] for each in shown)
    )
    if left_out := len(decisions) - len(shown):
        print(f"and {left_out:,} more; --slot shows any one, and --json all")


def _only_value(block: dict[str, Any]) -> str:
    is_single = block.get("decisions") and block["settings"]["slots"] == 1
    return f" {_brief(block['decisions'][0].value)}" if is_single else ""


def _agreement(block: dict[str, Any]) -> str:
    decided, slots = len(block["decisions"]), block["settings"]["slots"]
    if slots > 1:
        return f"{decided:,} of {slots:,} slots decided"
    return "decided" if decided else "undecided"


def _monitor(block: dict[str, Any]) -> str:
    return f"leader {'none' if block['leader'] is None else block['leader']}, live {_seats(block['live'])}"


def _owned(_: dict[str, Any]) -> str:
    return "goes when its creator ends; if that has ended, remove it"


_STATES: dict[str, Callable[[dict[str, Any]], str]] = {
    "agreement": _agreement,
    "monitor": _monitor,
    **dict.fromkeys(("cell", "lease", "once"), itemgetter("summary")),
    "consensus": _owned,
    "run": _owned,
}
"""For each kind of block, its state in a few words, with no value."""


def _state(block: dict[str, Any]) -> str:
    return _STATES[block["kind"]](block) if block["kind"] in _STATES else "unknown to this release"


def _brief(value: Any) -> str:
    text = repr(value) if isinstance(value, bytes) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST_VALUE else f"{text[: _LONGEST_VALUE - 3]}..."


def _seats(seats: Iterable[int]) -> str:
    return ",".join(map(str, seats)) or "none"
