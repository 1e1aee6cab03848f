"""What one stressed run of real handles found."""

from typing import NamedTuple


class SideRun(NamedTuple):
    counts: dict[str, int]
    """What happened in it, to be added up over the campaign."""
    violation: str | None = None
    hang: str | None = None
    block: bytes = b""
    """The block's bytes, after a failure."""
