cimport cython


@cython.final
cdef class Butterfly:
    cdef readonly long depth, width
    cdef readonly long[32] fan_in, stride

    cpdef long first_predecessor(self, long level, long cell) noexcept nogil
