cimport cython

from shmcons.checker.flat.ints cimport Ints
from shmcons.checker.models.c11.machine cimport Location, Machine
from shmcons.checker.models.c11.table cimport Table

cdef long RECORDS, FIRST_THREAD, LOCATION, WORD, IS_GLUED, HAS_ENDED, FIRST_REFERENCE
cdef long ACCESS_BOUND, WRITTEN_AFTER, PASSED
cdef long _KEPT, _DROPPED, _OLDEST, _MERGED


@cython.final
cdef class Collector:
    cdef readonly Machine machine
    cdef readonly Table table
    cdef bint ranks_follow_the_run
    cdef Ints fates, renumbered, kept

    cdef bytes collect(self)
    cdef long least(self, long column, long most) noexcept
    cdef int sort_out_ranks(self) except -1

    @cython.locals(is_a_copy=bint)
    cdef int sort_out_history(self, long first) except -1

    cdef int renumber(self) except -1
    cdef bint split_unequal(self) noexcept
    cdef bint adds_nothing(self, long row) noexcept
    cdef bint drop_untouched(self) except -1
    cdef bint is_as_it_started(self, long message) except -1
    cdef Location location_of(self, long message)
    cdef long renamed(self, long row, long column) noexcept
    cdef long get(self, long row, long column) noexcept
