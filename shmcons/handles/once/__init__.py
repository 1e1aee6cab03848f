"""Runs a function in one process, and gives its result to all.

The runner holds a lease, and publishes by a compare-and-set on the version that gave it that lease. So a
runner that has been deposed cannot publish. A result stays until a caller rejects it and bids on it.

functions   `once` and `once_async`
call        one call's wait, its run, and the test for a call that would wait for itself
"""

from shmcons.handles.once.functions import once, once_async

__all__ = ["once", "once_async"]
