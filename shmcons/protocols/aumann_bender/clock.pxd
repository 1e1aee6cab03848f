cimport cython

from shmcons.registers.port cimport Port

cdef long EMPTY


cdef class Clock:
    cdef readonly long phases, cells, sample, zeros_allowed, ticks_per_phase, start

    cdef long read(self, Port port, long cursor) except -1 nogil
    cdef long update(self, Port port, long cursor) except -1 nogil

    @cython.locals(empty=long, zeros_left=long, ones_wanted=long)
    cdef long looks_full(self, Port port, long array) except -1 nogil
