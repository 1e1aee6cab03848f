cimport cython

from shmcons.registers.port cimport Port

cdef long COUNT_BITS, COUNT_MASK, TAG_SHIFT, OVERTAKEN


cdef class Coin:
    cdef long toss(self, Port port, long round, long seat) except -1 nogil


@cython.final
cdef class SharedCoin(Coin):
    cdef readonly long procs, votes, batch

    cpdef long vote(self, Port port, long round, long seat) except -1 nogil
    cpdef long is_short(self, long counts) noexcept nogil
    cpdef long cast(self, Port port, long mine, long seat) except -1 nogil
    cpdef long collect(self, Port port, long round) except -1 nogil
