"""From what a driver saw to a Moment, which holds only numbers and text."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from shmcons.algorithms.events import INVOKE, LAP, RESPOND
from shmcons.algorithms.places import Place, blaming, describe_error
from shmcons.registers.layout import Region, initial_words, region_of
from shmcons.traces.replay import Moment

WORD_KINDS = ("load", "store", "buffer", "drain")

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
    """How the memory reads before a run: the keys `zeros` and `initial` of a replay file's header."""
    narrator = Narrator(regions, describe_word)
    initial = [
        [address, word, narrator.moment(0, "load", address, word, None).meaning]
        for address, word in initial_words(regions)
    ]
    return {"zeros": zeros(regions, describe_word)} | ({"initial": initial} if initial else {})


class Narrator:
    def __init__(self, regions: Sequence[Region], describe_word: DescribeWord) -> None:
        self._regions, self._describe_word = regions, describe_word
        self._meaning = lru_cache(1 << 16)(self._meaning_of)

    def moment(self, seat: int, kind: str, operand: int | None, value: Any, place: Place | None) -> Moment:
        meaning = None
        if kind == "event":
            kind, value = value
            value = value.value if kind == RESPOND else value
        if kind in WORD_KINDS and operand is not None:
            meaning = self._meaning(region_of(self._regions, operand).name, value)
        elif kind == "atomic":
            update, old = value
            value = {
                "instruction": update.instruction,
                "operands": list(update.operands),
                "old": old,
                "new": update.apply(old),
            }
        elif kind == "raise":
            value = describe_error(value)
        elif kind in ("return", RESPOND, LAP) and not (value is None or type(value) is int):
            value = repr(value)
        elif kind in (INVOKE, "start") and not (value is None or type(value) is int):
            value = str(value)
        return Moment(seat, kind, operand or 0, value, place, meaning)

    def _meaning_of(self, region: str, word: int) -> str | None:
        with blaming(f"describe_word failed on {word} in {region}"):
            meaning = self._describe_word(region, word)
        return None if meaning is None else str(meaning)
