"""One holder at a time for each slot, with a token that only grows.

A cell holds a slot's holder's record. Taking over is one compare-and-set, so the lease and its token come
together, and safety rests on no timing. Locks, beats and the bell only say when to try.
"""

from shmcons.handles.lease.handle import Lease
from shmcons.handles.lease.term import Term

__all__ = ["Lease", "Term"]
