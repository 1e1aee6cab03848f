cimport cython

from shmcons.registers.port cimport Port

cdef long BIAS, EMPTY, ERASED, SEAT_BITS


@cython.final
cdef class WriteOnceArray:
    cdef readonly long count, start

    cpdef long write(self, Port port, long index, long value, long seat) except -1 nogil
    cdef long holds(self, Port port, long first, long word1, long word2) except -1 nogil
    cpdef long read(self, Port port, long index) except -1 nogil
    cpdef long value_of(self, long tag) noexcept nogil
    cpdef long erase(self, Port port, long index) except -1 nogil

    @cython.locals(total=long)
    cpdef long total(self, Port port, long index, long count) except? -9223372036854775807 nogil
