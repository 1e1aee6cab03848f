"""Exit statuses. 1 means a violation, and nothing else."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from shmcons.errors import ViolationError
from shmcons.render.text import printable

OK = 0
VIOLATION = 1
BAD_INPUT = 2
INCOMPLETE = 3
INTERRUPTED = 130


def complain(cause: object, status: int) -> int:
    if sys.stderr is not None:  # or print would use stdout
        with suppress(OSError):
            print(f"shmcons: {printable(str(cause))}", file=sys.stderr, flush=True)
    return status


@contextmanager
def despite(violation: str | None) -> Iterator[None]:
    """A violation that has been found stays the exit status, although its picture cannot be saved."""
    try:
        yield
    except (OSError, ValueError) as error:
        if violation is None:
            raise
        complain(error, VIOLATION)
        raise ViolationError(violation) from error
