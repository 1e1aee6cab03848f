cimport cython

from shmcons.registers.port cimport Port


cdef class Clock:
    cdef readonly long phases, cells, sample, zeros_allowed, ticks_per_phase, start

    @cython.locals(others_left=cython.bint)
    cdef long read(self, Port port, long cursor) except -1 nogil

    cdef long update(self, Port port, long cursor) except -1 nogil

    @cython.locals(zeros_left=long)
    cdef long looks_full(self, Port port, long first) except -1 nogil
