"""A word read from shared memory is data: it is checked before it serves as an address, length or bound."""

from shmcons.errors import BlockError


def damaged(finding: str) -> BlockError:
    """For a word that no caller can have stored."""
    return BlockError(f"the block is damaged in its registers ({finding}); remove it to start afresh")
