cimport cython

from shmcons.registers.port cimport Port

cdef long CLEAR, CONTESTED, EMPTY, FIRST, LINE_WORDS, SET, VALUE


@cython.final
cdef class Notices:
    cdef readonly long values, group, groups, start

    @cython.locals(cleared=long, group=long, words=long)
    cpdef long announce(self, Port port, long value, long side) except -1 nogil

    cpdef long decision(self, Port port, long seat) except -1 nogil
    cpdef long contest(self, Port port, long value, long seat) except -1 nogil
    cdef long first(self, Port port, long words) except -1 nogil
    cdef long from_end(self, long side, long group) noexcept nogil
