"""Turns what a driver saw into recorded steps, which hold only numbers and text."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from shmcons.algorithms.events import BLOCKING, ENTER, INVOKE, LAP, LEAVE, REACH, RESPOND, Section
from shmcons.algorithms.places import Place, blaming, describe_error
from shmcons.registers.layout import Region, initial_words, region_of
from shmcons.registers.updates import COMPARE_AND_SWAP
from shmcons.traces.blocking_steps import primitives_in
from shmcons.traces.replay import RecordedStep

WORD_KINDS = ("load", "store", "buffer", "drain")
ACCESS_KINDS = ("load", "store", "buffer", "atomic")

DescribeWord = Callable[[str, int], str | None]


def zeros(regions: Sequence[Region], describe_word: DescribeWord) -> dict[str, str]:
    """How each region's registers read before anyone has stored to them, where that is not "0"."""
    meanings = {}
    for region in regions:
        with suppress(Exception):  # it need know only the words that a run meets
            if (meaning := describe_word(region.name, 0)) is not None:
                meanings[region.name] = str(meaning)
    return meanings


def opening(regions: Sequence[Region], describe_word: DescribeWord) -> dict[str, Any]:
    """How the memory reads before a run: a replay file's keys `zeros`, `initial` and `blocking`."""
    narrator = Narrator(regions, describe_word)
    initial = [
        [address, word, narrator.step(0, "load", address, word, None).meaning]
        for address, word in initial_words(regions)
    ]
    optional = {"initial": initial, "blocking": primitives_in(regions)}
    return {"zeros": zeros(regions, describe_word)} | {key: each for key, each in optional.items() if each}


def has_failed(atomic: dict[str, Any]) -> bool:
    """Given an atomic's value: whether it is a compare-and-swap that stored nothing."""
    return bool(atomic["instruction"] == COMPARE_AND_SWAP and atomic["operands"][0] != atomic["old"])


def stores(step: RecordedStep) -> bool:
    """Whether a word reaches memory at this step."""
    return step.kind in ("store", "drain") or (step.kind == "atomic" and not has_failed(step.value))


class Narrator:
    """Turns what a driver saw into numbers and text, with each word as its algorithm describes it."""

    def __init__(self, regions: Sequence[Region], describe_word: DescribeWord) -> None:
        self._regions, self._describe_word = regions, describe_word
        self._meaning = lru_cache(1 << 16)(self._meaning_of)

    def step(
        self, seat: int, kind: str, operand: int | None, value: Any, place: Place | None
    ) -> RecordedStep:
        meaning = None
        if kind == "event":
            kind, value = value
            value = value.value if kind == RESPOND else value
        if kind in WORD_KINDS and operand is not None:
            meaning = self._meaning(region_of(self._regions, operand).name, value)
        elif kind == "atomic" and operand is not None:
            update, old = value
            return self.atomic(
                seat, operand, update.instruction, list(update.operands), old, update.apply(old), place
            )
        elif kind in (ENTER, LEAVE):
            value = _section(value)
        elif kind in BLOCKING:
            value = {**value._asdict(), "woken": list(value.woken)}
        elif kind == REACH:
            value = repr(value)
        elif kind == "raise":
            value = describe_error(value)
        elif kind in ("return", RESPOND, LAP) and not (value is None or type(value) is int):
            value = repr(value)
        elif kind in (INVOKE, "start") and not (value is None or type(value) is int):
            value = str(value)
        return RecordedStep(seat, kind, operand or 0, value, place, meaning)

    def atomic(
        self,
        seat: int,
        address: int,
        instruction: str,
        operands: list[int],
        old: int,
        new: int,
        place: Place | None,
    ) -> RecordedStep:
        value = {"instruction": instruction, "operands": operands, "old": old, "new": new}
        words = {"old": old, "new": new} | ({"expected": operands[0]} if has_failed(value) else {})
        region = region_of(self._regions, address).name
        meanings = {key: self._meaning(region, word) for key, word in words.items()}
        return RecordedStep(
            seat, "atomic", address, value, place, meanings if any(meanings.values()) else None
        )

    def _meaning_of(self, region: str, word: int) -> str | None:
        with blaming(f"describe_word failed on {word} in {region}"):
            meaning = self._describe_word(region, word)
        return None if meaning is None else str(meaning)


def _section(section: Section) -> Any:
    if section.name is None:
        return "shared" if section.is_shared else None
    return {"name": repr(section.name), "shared": section.is_shared}
