"""ints.py, compiled. Room that is never written takes no memory, so doubling it costs nothing."""

from libc.stdlib cimport calloc, free, realloc
from posix.mman cimport madvise

from mmap import PAGESIZE

cdef extern from "<sys/mman.h>":
    """
    #ifndef MADV_HUGEPAGE /* only Linux has it */
    #define MADV_HUGEPAGE MADV_NORMAL
    #endif
    """
    enum: MADV_HUGEPAGE

cdef size_t PAGE = PAGESIZE, LARGE = 4 << 20


cdef void prefer_huge_pages(int *at, long room) noexcept:
    """A search reads large tables at random, and would wait mostly for the page tables. It is only a hint."""
    cdef size_t before = <size_t>at % PAGE
    if room * sizeof(int) >= LARGE:
        madvise(<char *>at - before, before + room * sizeof(int), MADV_HUGEPAGE)


cdef class Ints:
    def __cinit__(self, long length=0):
        self.length, self.room = length, max(length, 16)
        self.at = <int *>calloc(self.room, sizeof(int))
        if self.at == NULL:
            raise MemoryError
        prefer_huge_pages(self.at, self.room)

    def __dealloc__(self):
        free(self.at)

    cdef int grow(self) except -1:
        cdef int *moved = <int *>realloc(self.at, 2 * self.room * sizeof(int))
        if moved == NULL:
            raise MemoryError
        self.at, self.room = moved, 2 * self.room
        prefer_huge_pages(self.at, self.room)
        return 0

    def get(self, long index):
        if not 0 <= index < self.length:
            raise IndexError(index)
        return self.at[index]

    def put(self, long index, int value):
        self.get(index)
        self.at[index] = value
