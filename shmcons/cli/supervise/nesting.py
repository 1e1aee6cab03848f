"""Refuses a `lock` or `once` that would wait for a command which it is part of."""

import math
import os

from shmcons.errors import SeatError
from shmcons.handles.lease.contender import Contender
from shmcons.handles.lease.term import TermState

_ENCLOSING = "SHMCONS_ENCLOSING"  # the liveness locks of the terms that this process started within


def marking(term: TermState) -> dict[str, str]:
    """For the command's environment."""
    return {_ENCLOSING: " ".join([*_enclosing(), str(term.liveness)])}


def wait_unless_nested(contender: Contender) -> bool:
    """As `Contender.wait`. A nested wait for another's slot needs a time-out: both holders may be waiting."""
    if not _enclosing() or contender.limit == 0:
        return contender.wait()
    if contender.look() is None:
        return True
    is_enclosing = [str(holder.liveness) in _enclosing() for holder in contender.seen.holders]
    if any(is_enclosing) and (all(is_enclosing) or contender.limit == math.inf):
        raise SeatError(
            f"{contender.spec.name!r} is held by the command that this one runs within, "
            "so it could wait for ever; take it only once, or give the inner one another name"
        )
    return contender.wait()


def _enclosing() -> list[str]:
    return os.environ.get(_ENCLOSING, "").split()
