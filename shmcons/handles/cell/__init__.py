"""A named value with compare-and-set. Leases and `once` are built on its store.

handle    Cell
plan      opening a block, and laying out its registers
store     running protocols/values/cell on that block, with a seat
waiting   sleeping until something changes, in a thread, a greenlet or a task
native    the clocks, the futex and the heartbeat thread
"""

from shmcons.handles.cell.handle import Cell

__all__ = ["Cell"]
