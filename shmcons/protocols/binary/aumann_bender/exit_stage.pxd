cimport cython

from shmcons.protocols.binary.aumann_bender.write_once cimport WriteOnceArray
from shmcons.registers.port cimport Port

cdef long UNDECIDED, ZERO


@cython.final
cdef class ExitStage:
    cdef readonly long procs, inputs, candidates
    cdef readonly WriteOnceArray outputs

    cpdef long probe(self, Port port, long seat) except -1 nogil
