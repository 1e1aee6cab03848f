cimport cython

from shmcons.protocols.binary.coin cimport Coin
from shmcons.registers.port cimport Port, Proposer

cdef long EMPTY, UNDECIDED, ZERO


@cython.final
cdef class Race(Proposer):
    cdef readonly long procs, rounds, last_round
    cdef Coin coin

    cpdef long enter(self, Port port, long bit, long seat) except -1 nogil
    cpdef long turn(self, Port port, long seat) except -1 nogil
    cdef long standing(self, Port port, long seat) except -1 nogil
    cdef long publish(self, Port port, long seat, long round, long preference) except -1 nogil
    cdef long give_up(self) except -1 with gil
