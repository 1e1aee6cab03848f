cimport cython

from shmcons.checker.flat.ints cimport Ints
from shmcons.checker.models.c11.table cimport Table

cdef long RECORDS, FIRST_THREAD, LOCATION, WORD, IS_GLUED, HAS_ENDED
cdef long ACCESS_BOUND, READ_AFTER, WRITTEN_AFTER, CAUSE, FENCED, PASSED, FENCE_BOUND, NOTHING, WRITES
cdef long IS_PLAIN


@cython.final
cdef class Location:
    cdef readonly long number, initial, seen, written, same_location
    cdef Ints records, record_kinds


@cython.final
cdef class Access:
    cdef public long thread, stored, kind, record
    cdef public bint acquires, releases, is_seq_cst, loads


@cython.final
cdef class Machine:
    cdef readonly Table table
    cdef readonly list locations
    cdef bint has_acquire_fences, has_seq_cst_fences

    cdef long open_history(self, Location location) except -1
    cdef bint may_access(self, Access access, Location location, long met, long after) noexcept
    cdef bint may_fence(self, long thread, long after) noexcept
    cdef bint may_rank(self, long after, long bound, long cause) noexcept

    @cython.locals(is_known=bint)
    cdef long find_race(self, Access access, Location location, long met) noexcept

    @cython.locals(stores=bint)
    cdef long access(self, Access access, Location location, long met, long after) except -1

    cdef void load(self, Access access, Location location, long met) noexcept
    cdef long store(self, Access access, Location location, long met) except -1

    @cython.locals(location=Location)
    cdef int fence(self, Access fence, long after) except -1

    cdef int end(self, long thread) except -1
    cdef void forget_before(self, Location location, long message) noexcept
    cdef void move_on(self, long thread, long location) noexcept
    cdef void finish(self, long thread) noexcept
    cdef long add_rank(self, long after) except -1
    cdef void pin_down(self, long rank) noexcept
    cdef void note_edges_from(self, long rank, long message, long column, bint is_a_fence) noexcept
    cdef void record(self, Access access, Location location) noexcept
