cimport cython

from shmcons.registers.port cimport Port

cdef long EMPTY, ZERO


@cython.final
cdef class Leaf:
    cdef readonly long values, committed, marks, words

    cpdef long verdict(self, Port port, long first, long value) except -1 nogil

    @cython.locals(digits=long, taken=long, left=long)
    cdef long passes(self, Port port, long first, long value) except -1 nogil

    @cython.locals(place=long)
    cpdef long untaken(self, long taken, long skips) noexcept nogil
