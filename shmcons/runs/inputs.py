"""What each process proposes, from a pattern's name, from text, or from the numbers themselves."""

import re
from collections.abc import Iterable
from random import Random

from shmcons.arguments import MAX_PROCS, whole
from shmcons.protocols.binary.cells import MAX_VALUES

PATTERNS = ("half", "random", "zeros", "ones", "seats")
DEFAULT_PROCS = 8
INPUTS_HELP = f"{', '.join(PATTERNS)}; or one for each process: bits such as 0110, or numbers such as 7,30,7"


def is_pattern(inputs: object) -> bool:
    return isinstance(inputs, str) and inputs.strip().lower() in PATTERNS


def choose_inputs(inputs: str | Iterable[int], procs: int | None, seed: int) -> list[int]:
    if procs is not None:
        procs = whole("procs", procs, 1, MAX_PROCS)
    if isinstance(inputs, str):
        if is_pattern(inputs):
            return _follow(inputs.strip().lower(), range(procs or DEFAULT_PROCS), Random(f"inputs {seed}"))
        inputs = _read(inputs, procs)
    if not isinstance(inputs, Iterable):
        raise TypeError(f"inputs must be a sequence of bits or whole numbers, not {inputs!r}")
    values = []
    for value in inputs:
        values.append(
            whole("each input", value.item() if hasattr(value, "item") else value, 0, MAX_VALUES - 1)
        )
        if len(values) > MAX_PROCS:
            break
    if not 1 <= len(values) <= MAX_PROCS:
        raise ValueError(f"there must be from 1 to {MAX_PROCS} inputs, one for each process")
    if procs not in (None, len(values)):
        raise ValueError(f"procs is {procs}, but there are {len(values)} inputs; leave procs out")
    return values


def as_text(inputs: str | Iterable[int]) -> str:
    """What a command reads as the same inputs, if it is given their number as `--procs`."""
    if isinstance(inputs, str):
        return inputs
    values = [int(value) for value in inputs]
    return ("," if max(values) > 1 else "").join(map(str, values))


def _follow(pattern: str, seats: range, random: Random) -> list[int]:
    if pattern == "seats":
        return list(seats)
    if pattern == "half":
        return [seat % 2 for seat in seats]
    return [random.getrandbits(1) if pattern == "random" else int(pattern == "ones") for _ in seats]


def _read(text: str, procs: int | None) -> list[int]:
    """Text such as 10,11 can be bits in groups, or numbers. Then only `procs` can tell which."""
    groups = re.findall(r"[^\s,\[\]()]+", text)
    readings = []
    if re.fullmatch("[01]+", digits := "".join(groups)):
        readings.append([int(digit) for digit in digits])
    if groups and all(re.fullmatch("0|[1-9][0-9]{0,8}", group) for group in groups):
        readings.append([int(group) for group in groups])
    if not readings:
        raise ValueError(
            f"inputs must be {', '.join(PATTERNS)}, bits such as 0110, or numbers like 7,30,7, not {text!r}"
        )
    bits, numbers = readings[0], readings[-1]
    if procs == len(numbers):
        return numbers
    if bits == numbers or procs == len(bits) or text.strip() == digits:
        return bits
    raise ValueError(
        f"the inputs {text!r} may be {len(bits)} bits, or numbers; "
        f"for bits write {digits}, and for numbers set procs to {len(numbers)}"
    )
