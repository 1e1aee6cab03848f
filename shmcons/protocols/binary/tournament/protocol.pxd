cimport cython

from shmcons.protocols.binary.tournament.matches cimport Matches
from shmcons.protocols.binary.tournament.notices cimport Notices
from shmcons.registers.port cimport Port, Proposer

cdef long EMPTY, FINAL, UNSETTLED, VALUE, WON


cdef class Tournament(Proposer):
    cdef long patience
    cdef Matches matches
    cdef Notices notices
    cdef Proposer slow_path

    @cython.locals(leaf=long, wins=long, tries_left=long, place=long, outcome=long, height=long)
    cdef long decide(self, Port port, long value, long seat) except -1 nogil

    cdef long conclude(self, Port port, long place, long outcome, long value, long seat) except -1 nogil
    cdef long give_up(self, Port port, long value, long seat) except -1 nogil
    cdef long decide_slowly(self, Port port, long value, long seat) except -1 nogil
