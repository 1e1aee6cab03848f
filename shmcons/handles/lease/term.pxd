cimport cython

from shmcons.handles.cell.native cimport own_pid
from shmcons.handles.cell.store cimport Slot
from shmcons.registers.port cimport Port


@cython.final
cdef class TermState:
    cdef readonly object lease, claim, pid, liveness, version, token
    cdef readonly Slot slot
    cdef readonly Port port
    cdef long _details
    cdef public object heartbeat, beater, seat, caller, wakes
    cdef public bint is_shared
    cdef readonly long holds
    cdef readonly bint ended
    cdef bint outlasts_release

    cpdef assign(self, caller)
    cpdef loss(self)
    cpdef end(self)
    cdef _release(self, is_held)
    cdef _hand_back(self)
    cdef _wake(self)
    cdef _tell(self, long index, long word)
