cimport cython

from shmcons.blocks.kernel cimport as_one_step
from shmcons.handles.cell.native cimport own_pid


@cython.final
cdef class OpenLease:
    cdef readonly object block, plan, tokens, wakeup, taken, floor
    cdef long _user
    cdef dict _slots

    cpdef bint is_inherited(self) noexcept
    cpdef close(self, bint as_heir=*)
