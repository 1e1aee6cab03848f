cimport cython

from shmcons.registers.port cimport Port


@cython.final
cdef class VersionRace:
    cdef readonly long seats, rounds, priorities, narrowest, round_span, version_span, wider, words, priority

    @cython.locals(width=long, flag=long)
    cpdef long width(self, Port port) except -1
    @cython.locals(width=long, flag=long)
    cpdef long widen(self, Port port, long seat) except -1
    cpdef long entered(self, Port port, long seat) except -1
    cpdef long enter(self, Port port, long seat, long version) except -1

    @cython.locals(
        origin=long, mine=long, round=long, stance=long, top=long, leaders_stance=long, other=long,
        theirs=long, their_round=long, their_stance=long, split=bint, contested=bint, wavering=bint,
    )
    cpdef long turn(self, Port port, long seat, long version) except? -9

    @cython.locals(highest=long, other=long, theirs=long)
    cdef long favourite(self, Port port, long origin, long top, long width, long candidate) except -1
    cdef long advance(self, Port port, long seat, long version, long round, long candidate) except -1
    cpdef long publish(self, Port port, long seat, long version, long round, long stance) except -1
    cdef long give_up(self) except -1


cdef long UNDECIDED, OVERTAKEN

cpdef long load_natural(Port port, long address) except -1
cpdef long report_damage() except -1
