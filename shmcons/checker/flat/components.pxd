cimport cython

from shmcons.checker.flat.ints cimport Ints
from shmcons.checker.flat.interning cimport Rows
from shmcons.checker.flat.states cimport States

cdef long _NOTHING, _ENDED, _UNKNOWN, _PROGRESS, _CAN_STEP, _CAN_DRAIN, _STEPS, _DRAINS


@cython.final
cdef class Components:
    cdef States states
    cdef readonly long count, left_out, component_count
    cdef readonly Ints first_edges, targets, moves, banned, component_of, members, ahead

    @cython.locals(index=long)
    cdef int add_edges(self, long state) except -1

    @cython.locals(edge=long, move=long, unwanted=Ints)
    cpdef ban(self, by_seat)

    @cython.locals(
        lowest=Ints, unplaced=Ints, path=Ints, next_edges=Ints, arrivals=Ints,
        placed=long, root=long, entering=long, top=long, state=long, edge=long, target=long, index=long,
    )
    cpdef split(self)

    cdef bint is_inner(self, long state, long edge) noexcept

    @cython.locals(everyone=long, hopeful=Ints, state=long, component=long, edge=long, stuck=long)
    cpdef list traps(self)

    @cython.locals(served=Ints, seats=long, component=long)
    cpdef long seats_that_repeat(self, long move_flags) except -1

    @cython.locals(stepped=Ints, served=Ints, drained=Ints, state=long, component=long)
    cpdef long first_circling(self, long movers, long owed) except? -2

    @cython.locals(drained=Ints, has_banned=bint, state=long, edge=long, seat=long)
    cpdef bint ban_undrained(self) except -1

    @cython.locals(served=Ints, state=long, component=long, edge=long, move=long)
    cdef Ints seats_served(self, long move_flags, long ability)

    @cython.locals(seats=long, seat=long, rows=Rows)
    cdef long seats_without(self, long state, long position_flags) noexcept

    @cython.locals(ahead=Ints, most=long, index=long, state=long, component=long, edge=long, move=long, steps=long)
    cpdef long longest_call(self, long seat, Ints leading, Ints trailing) except? -2
