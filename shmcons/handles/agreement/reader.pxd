cimport cython

from shmcons.handles.values cimport decode, encode
from shmcons.protocols.values.outcomes cimport Outcomes
from shmcons.registers.port cimport Port

cdef object _new_tuple


@cython.final
cdef class Reader:
    cdef Port port
    cdef Outcomes outcomes
    cdef long slots, max_bytes

    cpdef answer(self, value, slot)
    cpdef peek(self, slot)


cpdef long admit_slot(slot, long slots) except -1
