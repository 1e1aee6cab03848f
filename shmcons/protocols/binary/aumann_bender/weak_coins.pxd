cimport cython

from shmcons.protocols.binary.aumann_bender.butterfly cimport Butterfly
from shmcons.protocols.binary.aumann_bender.procedure cimport Procedure
from shmcons.registers.port cimport Port

cdef long EMPTY, ONE, ZERO


cdef class WeakCoins(Procedure):
    cdef readonly Butterfly wiring
    cdef readonly long coins, odds, input_fills, fills, level_size, start, outputs

    @cython.locals(bit=long)
    cdef long work(self, Port port, long phase, long memo, long seat) except -1 nogil

    @cython.locals(bit=long)
    cdef long any_predecessor(self, Port port, long level, long cell) except -1 nogil
