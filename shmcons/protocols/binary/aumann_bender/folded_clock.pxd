cimport cython

from shmcons.protocols.binary.aumann_bender.clock cimport Clock
from shmcons.registers.port cimport Port


cdef class FoldedClock(Clock):
    cdef long read(self, Port port, long cursor) except -1 nogil
    cdef long update(self, Port port, long cursor) except -1 nogil

    @cython.locals(matches=long)
    cdef long common_value(self, Port port, long array, long percent) except -1 nogil
