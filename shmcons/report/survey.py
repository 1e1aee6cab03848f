"""Named blocks, as tables and JSON."""

import json
from collections.abc import Iterable
from typing import Any

from shmcons.report.terminal import say, table
from shmcons.report.values import value_fields

_LONGEST_VALUE = 60  # characters of a value in a table


def show_list(blocks: list[dict[str, Any]]) -> None:
    say(f"{len(blocks):,} named block{'' if len(blocks) == 1 else 's'}")
    if blocks:
        table(["name", "kind", "seats", "held", "bytes", "state"], map(_row, blocks))


def show_block(block: dict[str, Any], slot: int) -> None:
    say(f"{block['name']}: {block['kind']}, {_state(block)}", "bold")
    settings = dict(block["settings"])
    constants = " ".join(f"{name}={value}" for name, value in settings.pop("constants", {}).items())
    facts = {
        **{key: block[key] for key in ("path", "id", "version", "bytes")},
        **settings,
        **({"constants": constants} if constants else {}),
        "held seats": _seats(block["held_seats"]),
    }
    table(["header", ""], ([key, str(value)] for key, value in facts.items()))
    if block.get("decisions"):
        rows = ([slot, seat, _brief(value)] for slot, seat, value in block["decisions"])
        table(["slot", "winning seat", "value"], rows)
    if "progress" in block:
        table(["instance", f"stage of slot {slot}", "written", "registers"], block["progress"])


def document(block: dict[str, Any]) -> dict[str, Any]:
    plain = dict(block)
    if "decisions" in block:
        plain["decisions"] = [
            {"slot": slot, "seat": seat, **value_fields(value)} for slot, seat, value in block["decisions"]
        ]
    if "progress" in block:
        plain["progress"] = [row._asdict() for row in block["progress"]]
    return plain


def _row(block: dict[str, Any]) -> list[object]:
    seats, held = block["settings"].get("procs"), len(block["held_seats"])
    return [block["name"], block["kind"], seats, held, block["bytes"], _state(block)]


def _state(block: dict[str, Any]) -> str:
    if "live" in block:
        return (
            f"leader {'none' if block['leader'] is None else block['leader']}, live {_seats(block['live'])}"
        )
    if "decisions" not in block:
        return "unknown to this release"
    decisions, slots = block["decisions"], block["settings"]["slots"]
    if slots > 1:
        return f"{len(decisions):,} of {slots:,} slots decided"
    return f"decided {_brief(decisions[0].value)}" if decisions else "undecided"


def _brief(value: Any) -> str:
    text = repr(value) if isinstance(value, bytes) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST_VALUE else f"{text[: _LONGEST_VALUE - 3]}..."


def _seats(seats: Iterable[int]) -> str:
    return ",".join(map(str, seats)) or "none"
