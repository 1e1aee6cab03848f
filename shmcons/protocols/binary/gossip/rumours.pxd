cimport cython

from shmcons.protocols.binary.gossip.addresses cimport Addresses
from shmcons.registers.port cimport Port

cdef long EMPTY


@cython.final
cdef class Rumours:
    cdef readonly long levels, cells, sample, priorities, values, span, step
    cdef Addresses addresses

    cpdef long origin_of(self, long round) noexcept nogil
    cpdef long conciliate(self, Port port, long round, long value) except -1 nogil
    cpdef long listen(self, Port port, long origin) except -1 nogil

    @cython.locals(rumour=long)
    cpdef long visit(self, Port port, long origin, long level, long value) except -1 nogil

    cdef long strongest(self, Port port, long origin, long level, long sample) except -1 nogil
    cdef long is_rumour(self, long word) noexcept nogil
