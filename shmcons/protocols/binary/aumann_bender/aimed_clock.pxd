cimport cython

from shmcons.protocols.binary.aumann_bender.clock cimport Clock
from shmcons.registers.port cimport Port


cdef class AimedClock(Clock):
    @cython.locals(others_left=cython.bint, first=long)
    cdef long read(self, Port port, long cursor) except -1 nogil

    cdef long update(self, Port port, long cursor) except -1 nogil

    @cython.locals(zeros_left=long)
    cdef long find_unset(self, Port port, long first) except -1 nogil
