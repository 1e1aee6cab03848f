cimport cython

from shmcons.protocols.binary.aumann_bender.procedure cimport Procedure
from shmcons.registers.port cimport Port

cdef long EMPTY, ZERO


@cython.final
cdef class Convergence(Procedure):
    cdef readonly long coin_arrays, coin_cells, coin_sample, cells, sample, writes, skips, start, last_array

    @cython.locals(filled=long, ones=long, total=long)
    cpdef long vote(self, Port port, long previous, long coin) except -1 nogil
