cimport cython

from shmcons.registers.port cimport Port

cdef long COMMITTED, EMPTY, ONE, ZERO


@cython.final
cdef class AdoptCommit:
    cpdef long verdict(self, Port port, long flags, long proposal, long bit) except -1 nogil
