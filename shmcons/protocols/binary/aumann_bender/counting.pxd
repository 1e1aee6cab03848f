cimport cython

from shmcons.protocols.binary.aumann_bender.butterfly cimport Butterfly
from shmcons.protocols.binary.aumann_bender.procedure cimport Procedure
from shmcons.protocols.binary.aumann_bender.write_once cimport WriteOnceArray
from shmcons.registers.port cimport Port

cdef long BIAS, EMPTY, ONE, ZERO


@cython.final
cdef class Counting(Procedure):
    cdef readonly Butterfly wiring
    cdef readonly WriteOnceArray inputs, outputs
    cdef readonly long votes, vote_cells, input_fills, fills, inputs_per_cell, middle

    cpdef long fill(self, Port port, long level, long cell, long seat) except -1 nogil

    @cython.locals(total=long)
    cdef long sum_predecessors(self, Port port, long level, long cell) except? -9223372036854775807 nogil
