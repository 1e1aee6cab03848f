"""Checks on what callers pass in."""

import math
import operator
from collections.abc import Callable
from numbers import Real
from typing import Any

MAX_PROCS = 4096

Progress = Callable[[str, float, float], object]
"""Told now and then what is going on, how much of it is done, and how much there is."""


def whole(name: str, value: Any, least: int = 0, most: int | None = None) -> int:
    """`value` as a plain int within its limits."""
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be a whole number, not {value!r}") from None
    if number < least or (most is not None and number > most):
        limits = f"at least {least}" if most is None else f"from {least} to {most}"
        shown = number if number.bit_length() < 256 else f"a number of {number.bit_length():,} bits"
        raise ValueError(f"{name} must be {limits}, not {shown}")
    return int(number)


def duration(name: str, value: Any, *, allow_zero: bool = False) -> float:
    """`value` as a finite number of seconds."""
    if not isinstance(value, Real):
        raise TypeError(f"{name} must be a number of seconds, not {value!r}")
    try:
        seconds = float(value)
    except OverflowError:
        raise ValueError(f"{name} must be a finite number of seconds, and this one is too large") from None
    if not math.isfinite(seconds) or seconds < 0 or (seconds == 0 and not allow_zero):
        least = "0 or more" if allow_zero else "above 0"
        raise ValueError(f"{name} must be a finite number of seconds, {least}, not {value!r}")
    return seconds
