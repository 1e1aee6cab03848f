cimport cython


@cython.final
cdef class Descriptor:
    cdef int number
    cdef long long mark

    cpdef bint is_ours(self) noexcept
    cpdef int fileno(self) except -1
    cpdef void close(self) noexcept


cpdef map_file(Descriptor descriptor, size_t size, bint populate=*)
