cimport cython

from shmcons.checker.flat.ints cimport Ints

cdef long _HASHES, _MIXER, _AHEAD, _RECENT, _FAN_BITS, _FAN


@cython.final
cdef class Rows:
    cdef readonly long width, count
    cdef readonly Ints items
    cdef Ints buckets, weights

    cdef long add(self, Ints source, long start) except -1

    cdef long hash_of(self, Ints source, long start) noexcept

    @cython.locals(total=long, column=long)
    cdef long weigh(self, Ints source, long start) noexcept

    cdef long weight_of(self, long column, long item) noexcept

    cdef long scrambled(self, long total) noexcept

    cdef void expect(self, long mixed) noexcept

    @cython.locals(mask=long, entry=long)
    cdef void expect_row(self, long mixed) noexcept

    @cython.locals(mask=long, bucket=long, entry=long)
    cdef long add_hashed(self, Ints source, long start, long mixed) except -1

    @cython.locals(first=long, index=long)
    cdef bint equals(self, long number, Ints source, long start) noexcept

    @cython.locals(mask=long, bucket=long, turn=long, number=long, coming=Ints)
    cdef int rehash(self) except -1


@cython.final
cdef class Answers:
    cdef long unknown
    cdef Rows pairs
    cdef Ints pair, answers

    cdef long find(self, long first, long second) except -1
    cdef void expect(self, long first, long second, bint is_near) noexcept


@cython.final
cdef class Memories:
    cdef long top_shift
    cdef Rows nodes
    cdef Ints draft, recent

    @cython.locals(found=long, shift=long)
    cpdef long read(self, long memory, long cell) except -1

    @cython.locals(recent=Ints, at=long)
    cpdef long write(self, long memory, long cell, long value) except -1

    @cython.locals(first=long, branch=long, old=long, new=long, index=long)
    cdef long replace(self, long node, long cell, long value, long shift) except -1
