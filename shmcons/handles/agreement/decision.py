"""What a call of an agreement returns."""

from typing import Any, NamedTuple


class Decision(NamedTuple):
    value: Any
    won: bool
    """True for at most one call per slot. A winner can die before it acts, so this is not a lock."""
