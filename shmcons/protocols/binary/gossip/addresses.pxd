cimport cython


@cython.final
cdef class Addresses:
    cdef long[8] starts, rows  # MAX_TIERS
    cdef long step

    cdef long at(self, long region, long offset) noexcept nogil
