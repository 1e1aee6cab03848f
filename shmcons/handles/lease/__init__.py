"""A lease: one holder at a time for each slot, with a fencing token that only grows.

A cell holds the record of a slot's holder. Taking over is one compare-and-set, so the lease and its token
come together. Kernel locks, heartbeats and the wake-up word only say when to try.

handle       Lease, the public handle
holds        Term, re-entry and `with` blocks: who holds a term, and when the last of them lets go
pool_jobs    which job of a thread pool is running, since each is a caller of its own
spec         a lease's name, and the conditions on which one handle takes it
contender    one call's wait
wait_queue   the order in which an event loop's tasks wait
openings     which slots may be taken: the free ones, and those of frozen holders
liveness     whether a holder is still there, and the thread that reports its death
process      a process's identity and state, from /proc
bid          the try for one slot
term         what a winning bid holds until its term ends
record       what the cell holds: a holder, or a result
results      the result of a `once`
open_lease   a lease's block as one handle has it open
removal      removing a block that nobody uses, without getting in anybody's way
tokens       the highest tokens of removed blocks
sweep        removing the blocks that killed processes left
state        describing a lease and its holders
"""

from shmcons.handles.lease.handle import Lease
from shmcons.handles.lease.holds import Term

__all__ = ["Lease", "Term"]
