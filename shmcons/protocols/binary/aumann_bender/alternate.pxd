cimport cython

from shmcons.protocols.binary.aumann_bender.exit_stage cimport ExitStage
from shmcons.registers.port cimport Port, Proposer

cdef long EMPTY, ONE, ZERO


@cython.final
cdef class Alternate(Proposer):
    cdef ExitStage exit_stage
    cdef Proposer race

    cpdef long starting_bit(self, Port port, long bit) except -1 nogil
