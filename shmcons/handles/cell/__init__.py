"""A named value with compare-and-set. Leases and `once` are built on its store."""

from shmcons.handles.cell.handle import Cell

__all__ = ["Cell"]
