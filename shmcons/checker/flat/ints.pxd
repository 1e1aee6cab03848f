cimport cython


@cython.final
cdef class Ints:
    cdef int *at
    cdef readonly long length
    cdef long room

    cdef int grow(self) except -1

    cdef inline int push(self, long value) except -1:
        if self.length == self.room:
            self.grow()
        self.at[self.length] = value
        self.length += 1
        return 0

    cdef inline void shorten(self, long length) noexcept:
        self.length = length
