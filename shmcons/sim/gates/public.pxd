cimport cython

cdef long _KEPT


@cython.final
cdef class Public:
    cdef readonly bytearray marks, labels
    cdef long long[::1] counts, rings

    @cython.locals(count=long, number=long, entry=long)
    cpdef list reads(self, long seat, long most=*)

    cdef long kind_of(self, long address, bint is_store) except -1
    cdef long record(self, long seat, long address, bint is_store) except -1
