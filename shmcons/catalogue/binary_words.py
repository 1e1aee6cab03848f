"""What the words of the built-in protocols mean, for people who read a trace."""

from collections.abc import Callable
from functools import partial

from shmcons.protocols.binary.cells import BIAS, EMPTY, ONE, ZERO, span_of
from shmcons.protocols.binary.tournament.words import SET, VALUE, WAITS

# As in write_once.py and coin.py, whose constants vanish when they are compiled. A test compares them.
ERASED, SEAT_BITS, COUNT_BITS = 1, 12, 25

_BITS = {ZERO: "bit 0", ONE: "bit 1"}
_LEAF = {ZERO: "flag or bit 0", ONE: "bit 1"}  # a leaf is two flags and a proposal


def describe_word(region: str, word: int, values: int = 2) -> str | None:
    """None for flags and clocks, whose numbers speak for themselves. `values` is how many can be proposed."""
    kind = region.rstrip(".0123456789")
    decode = partial(_ON_VALUES[kind], values) if kind in _ON_VALUES else _DECODERS.get(kind)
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


def _rumour(values: int, word: int) -> str:
    priority, value = divmod(word, span_of(values))
    return f"{'bit' if values == 2 else 'value'} {value}, priority {priority}"


def _leaf(values: int, word: int) -> str | None:
    if values == 2:
        return _LEAF.get(word)
    return "conflict or value 0" if word == ZERO else f"value {word - ZERO}"


def _verdict(values: int, word: int) -> str:
    committed, value = divmod(word - ZERO, span_of(values))
    return f"{'commit' if committed else 'adopt'} {value}"


def _tournament(values: int, word: int) -> str:
    if word >= VALUE:
        return f"{'bit' if values == 2 else 'value'} {word - VALUE}"
    return "set" if word == SET else f"side {word - WAITS} waits"


_ON_VALUES: dict[str, Callable[[int, int], str | None]] = {
    "RUMOUR": _rumour,
    "LEAF": _leaf,
    "COPY": _verdict,
    "MATCH": _tournament,
    "NOTICE": _tournament,
}
_DECODERS: dict[str, Callable[[int], str | None]] = {
    **dict.fromkeys(("B", "R", "C", "V", "PROPOSAL", "CHOICE"), _BITS.get),
    "W.in": _tag,
    "W.out": _tag,
    "W.mid": lambda word: f"sum {word - BIAS:+}",
    "ROUND": _standing,
    "VOTE": _votes,
}
