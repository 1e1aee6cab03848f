from shmcons.protocols.binary.adopt_commit cimport AdoptCommit
from shmcons.registers.port cimport Port, Proposer

cdef long COMMITTED, EMPTY, ONE, ZERO


cdef class Conciliator(Proposer):
    cdef long procs, rounds, flags, proposals, choices
    cdef AdoptCommit adopt_commit
    cdef Proposer backup

    cdef long decide(self, Port port, long bit, long seat) except -1 nogil
    cdef long conciliate(self, Port port, long register, long bit) except -1 nogil
