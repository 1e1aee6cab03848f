cimport cython

from shmcons.checker.flat.ints cimport Ints

cdef long FIRST_THREAD, LOCATION, FIRST_REFERENCE, FIRST_OF_VIEW, FIXED_COLUMNS
cdef long _BITS, _MORE, _MOST_BYTES


@cython.final
cdef class Table:
    cdef long threads, first_rank, first_message, height, width
    cdef Ints cells
    cdef bytearray room

    cdef long to_acquire(self, long thread) noexcept
    cdef long released(self, long thread) noexcept
    cdef long get(self, long row, long column) noexcept
    cdef void put(self, long row, long column, long value) noexcept
    cdef void lift(self, long row, long column, long value) noexcept
    cdef void join(self, long row, long other) noexcept
    cdef void subtract(self, long row, long other) noexcept
    cdef void clear_column(self, long column) noexcept
    cdef int clear_row(self, long row) except -1
    cdef int insert(self, long row) except -1
    cdef long history_start(self, long location) noexcept
    cdef long history_stop(self, long message) noexcept

    @cython.locals(packed=cython.p_uchar)
    cdef bytes pack(self, Ints kept, Ints renumbered)

    @cython.locals(source=cython.p_uchar)
    cdef int unpack(self, bytes packed) except -1


cdef long _write(unsigned char *packed, long length, long number) noexcept
