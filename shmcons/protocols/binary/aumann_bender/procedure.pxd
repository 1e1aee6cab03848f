from shmcons.protocols.binary.aumann_bender.clock cimport Clock
from shmcons.protocols.binary.aumann_bender.exit_stage cimport ExitStage
from shmcons.registers.port cimport Port

cdef long OVER_BUDGET, UNDECIDED


cdef class Procedure:
    cdef readonly Clock clock

    cdef long run(self, Port port, ExitStage exit_stage, long bit, long seat, long deadline) except -1 nogil
    cdef long enter(self, Port port, long phase, long bit) except -1 nogil
    cdef long work(self, Port port, long phase, long memo, long seat) except -1 nogil


cpdef work(Procedure procedure, Port port, long phase, long memo, long seat)
