"""What can go wrong, other than a bad argument (which is a ValueError or a TypeError)."""

from typing import Any


class Error(Exception):
    """The base of this package's errors."""

    report: Any = None
    """The Report of the run that ended in this error, if there was one."""


class BlockError(Error):
    """A block is missing, closed, foreign or damaged, or contradicts what the caller asked for."""


class SeatError(Error):
    """The seat is held, or none came free in time."""


class ViolationError(Error):
    """A run broke agreement or validity."""


class IncompleteError(Error):
    """A time-out or a limit of the machine stopped the work."""


class LeaseLost(Error):
    """The term is over: it was released, or another process has taken the lease."""


class MissingBlockError(BlockError):
    """No block has this name."""


class NoRoomError(BlockError, IncompleteError):
    """The machine cannot hold the block."""
