cimport cython
from libc.string cimport memcpy


cdef extern from *:
    void __builtin_prefetch(const void *address)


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

    cdef inline int extend(self, Ints source, long start, long count) except -1:
        while self.length + count > self.room:
            self.grow()
        memcpy(self.at + self.length, source.at + start, count * sizeof(int))
        self.length += count
        return 0

    cdef inline void prefetch(self, long index) noexcept:
        __builtin_prefetch(self.at + index)

    cdef inline void shorten(self, long length) noexcept:
        self.length = length
