"""A failure detector and leader election among processes that share a name.

handle      Monitor, which runs one member of protocols/timeliness on a named block
block       joining that block, replacing it, and describing it
callbacks   calling the user's predicates and listeners
threads     real threads and locks for those calls
"""

from shmcons.handles.monitor.block import describe
from shmcons.handles.monitor.handle import MAX_MESSAGE_BYTES, Monitor, Overlay

__all__ = ["MAX_MESSAGE_BYTES", "Monitor", "Overlay", "describe"]
