cimport cython

from shmcons.registers.payload cimport load_bytes
from shmcons.registers.port cimport Port


@cython.final
cdef class Outcomes:
    cdef long procs, slots, max_bytes, short_bytes, short_words, long_words, short_values, long_values
    cdef readonly long decided, published

    @cython.locals(decided=long)
    cpdef bytes peek(self, Port port, long slot)

    @cython.locals(record=long, length=long)
    cpdef bytes value_of(self, Port port, long seat, long slot)

    cpdef long seat_in(self, word) except -1

    cpdef long place_of(self, long record, long length)
