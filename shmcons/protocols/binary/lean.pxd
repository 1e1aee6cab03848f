from shmcons.registers.port cimport Port, Proposer

cdef long EMPTY


cdef class Lean(Proposer):
    cdef long rounds, marks
    cdef Proposer backup

    cdef long decide(self, Port port, long bit, long seat) except -1 nogil
