"""Who is alive and who leads: the handle, its block, its listeners and its threads."""

from shmcons.handles.monitor.block import describe
from shmcons.handles.monitor.handle import MAX_MESSAGE_BYTES, Monitor, Overlay

__all__ = ["MAX_MESSAGE_BYTES", "Monitor", "Overlay", "describe"]
