"""Exit statuses."""

import sys

from shmcons.report.text import printable

OK = 0
VIOLATION = 1
BAD_INPUT = 2
INCOMPLETE = 3
INTERRUPTED = 130


def complain(cause: object, status: int) -> int:
    print(f"shmcons: {printable(str(cause))}", file=sys.stderr)
    return status
