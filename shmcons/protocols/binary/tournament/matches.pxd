cimport cython

from shmcons.registers.port cimport Port

cdef long EMPTY, FLAG, LINE_WORDS, REPLAYED, RESULT, SET, TURN, UNSETTLED, VALUE, WAITS, WON


@cython.final
cdef class Matches:
    cdef readonly long leaves, values, start

    @cython.locals(words=long, side=long)
    cpdef long enter(self, Port port, long place) except -1 nogil

    @cython.locals(words=long, side=long)
    cpdef long try_again(self, Port port, long place) except -1 nogil

    cdef long post(self, Port port, long match, long value) except -1 nogil
    cdef long result(self, Port port, long words) except -1 nogil
