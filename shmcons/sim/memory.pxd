cimport cython

from shmcons.registers.port cimport Port


@cython.final
cdef class Memory:
    cdef long capacity
    cdef object raw, on_landing
    cdef Port words
    cdef list buffers, buffered
    cdef dict on_write

    cdef bint is_buffering(self, long seat) except -1
    cdef long last_buffered(self, long seat) except -1
    cdef unsigned long load(self, long seat, long address) except? 0
    cdef int store(self, long seat, long address, unsigned long word) except -1

    cdef int write(self, long address, unsigned long word) except -1
    cdef land(self, long seat)
    cdef flush(self, long seat)
