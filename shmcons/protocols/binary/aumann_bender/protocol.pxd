from shmcons.protocols.binary.aumann_bender.alternate cimport Alternate
from shmcons.protocols.binary.aumann_bender.convergence cimport Convergence
from shmcons.protocols.binary.aumann_bender.counting cimport Counting
from shmcons.protocols.binary.aumann_bender.exit_stage cimport ExitStage
from shmcons.protocols.binary.aumann_bender.transfer cimport Transfer
from shmcons.protocols.binary.aumann_bender.weak_coins cimport WeakCoins
from shmcons.registers.port cimport Port, Proposer

cdef long OVER_BUDGET, UNDECIDED


cdef class AumannBender(Proposer):
    cdef WeakCoins coins
    cdef Transfer transfer
    cdef Convergence convergence
    cdef Counting counting
    cdef ExitStage exit_stage
    cdef Alternate alternate
    cdef long exit_probes, budget

    cdef long decide(self, Port port, long bit, long seat) except -1 nogil
