"""The error for a loaded word that is out of range as an address, a length or a bound."""

from shmcons.errors import BlockError


def damaged(finding: str) -> BlockError:
    """For a word that no caller can have stored."""
    return BlockError(f"the block is damaged in its registers ({finding}); remove it to start afresh")
