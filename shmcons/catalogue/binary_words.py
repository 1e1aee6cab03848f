"""What the words of the built-in protocols mean, for people who read a trace."""

from collections.abc import Callable

from shmcons.protocols.binary.cells import BIAS, EMPTY, ONE, ZERO

# As in write_once.py and coin.py, whose constants vanish when they are compiled. A test compares them.
ERASED, SEAT_BITS, COUNT_BITS = 1, 12, 25

_BITS = {ZERO: "bit 0", ONE: "bit 1"}
_VERDICTS = dict(enumerate(("adopt 0", "adopt 1", "commit 0", "commit 1"), ZERO))
_LEAF = {ZERO: "flag or bit 0", ONE: "bit 1"}  # a leaf is two flags and a proposal


def describe_word(region: str, word: int) -> str | None:
    """None for flags and clocks, whose numbers speak for themselves."""
    decode = _DECODERS.get(region.rstrip(".0123456789"))
    if decode is None:
        return None
    return "empty" if word == EMPTY else decode(word)


def _tag(word: int) -> str:
    value, seat = divmod(word, 1 << SEAT_BITS)
    return "erased" if word == ERASED else f"{value - BIAS:+} by seat {seat}"


def _standing(word: int) -> str:
    return f"round {word >> 2}, {_BITS.get(word & 3, 'no preference')}"


def _votes(word: int) -> str:
    rest, ones = divmod(word, 1 << COUNT_BITS)
    round, flips = divmod(rest, 1 << COUNT_BITS)
    return f"round {round}, {ones} of {flips} flips are 1"


_DECODERS: dict[str, Callable[[int], str | None]] = {
    **dict.fromkeys(("B", "R", "C", "V", "PROPOSAL", "CHOICE"), _BITS.get),
    "W.in": _tag,
    "W.out": _tag,
    "W.mid": lambda word: f"sum {word - BIAS:+}",
    "ROUND": _standing,
    "VOTE": _votes,
    "RUMOUR": lambda word: f"bit {word & 1}, priority {word >> 1}",
    "LEAF": _LEAF.get,
    "COPY": _VERDICTS.get,
}
