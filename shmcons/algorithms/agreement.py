"""Checks agreement and validity, for bits and for values, in searches and in runs."""

from collections.abc import Collection, Iterable
from typing import Any


def find_disagreement(decided: Iterable[Any], proposed: Collection[Any]) -> str | None:
    """What breaks agreement or validity, given what every call decided and what any call proposed."""
    values: list[Any] = []
    for value in decided:  # a value need not be hashable
        if value not in values:
            values.append(value)
    values.sort(key=repr)
    if len(values) > 1:
        return f"agreement is broken: both {values[0]!r} and {values[1]!r} were decided"
    if values and values[0] not in proposed:
        return f"validity is broken: nobody proposed {values[0]!r}"
    return None
