cimport cython

from shmcons.checker.flat.ints cimport Ints
from shmcons.checker.flat.interning cimport Answers, Memories, Rows

cdef long _UNASKED, _BETWEEN_REPORTS, _GOOD, _ENDED, _CUT, _FULL, _FAILS, _UNKNOWN, _UNOWED
cdef long _NOTHING, _FINE, _WRONG


@cython.final
cdef class States:
    cdef readonly long procs, expanded, flags_seen, cut_off
    cdef readonly bint has_finished
    cdef long weight
    cdef object space, step
    cdef readonly Rows rows
    cdef readonly Ints parents, position_flags, move_flags, move_seats
    cdef readonly Memories memories
    cdef Ints results, first_offers, offer_cells, move_targets, move_cells, move_contents, move_updates
    cdef Ints pasts, lists, judged_row, verdicts, found, found_moves, found_hashes, doubtful
    cdef Ints last_contents, last_lists
    cdef Rows judged_rows
    cdef Answers known_moves, known_steps, known_ghosts, verdicts_with_words

    @cython.locals(state=long, index=long, target=long, leads_on=bint, can_change=bint)
    cpdef long search(self, judge, bint judges_every_state, long most) except? -2

    @cython.locals(first=long, memory=long, seat=long, position=long, offer=long, cell=long, entry=long)
    cdef int expand(self, long state) except -1

    @cython.locals(first=long, memory=long, seat=long, position=long, offer=long)
    cdef void expect_steps(self, long state, bint is_near) noexcept

    @cython.locals(entry=long)
    cdef long list_moves(self, long offer, long content) except -1

    cdef int make_moves(self, long state, long offer, long content, long memory) except -1
    cdef long look_up_moves(self, long offer, long content) except -1
    cdef long look_up_steps(self, long memory, long cell) except -1
    cdef long add_list(self, list items) except -1

    @cython.locals(seat=long, cell=long, ghost=long, following=long, start=long, weight=long, mixed=long)
    cdef int make_move(self, long state, long move, long memory) except -1

    @cython.locals(old=long)
    cdef long change(self, long start, long column, long item, long weight) noexcept

    cdef long number_found(self, long state, long index) except -1

    @cython.locals(first=long, of_any=long, of_all=long, seat=long, position_flags=long)
    cpdef long flags_of(self, long state) except -1

    cdef int classify(self, long state, bint leads_on, bint can_change) except -1

    @cython.locals(first=long, seat=long, past=long, verdict=long)
    cdef bint is_wrong(self, long state, judge, bint judges_every_state) except -1

    @cython.locals(index=long, marks=Ints, queue=Ints, came_from=Ints)
    cpdef bint may_deadlock(self) except -1

    @cython.locals(head=long, state=long, index=long, target=long, is_good=bint)
    cdef bint can_escape(self, long start, Ints marks, Ints queue, Ints came_from) except -1
