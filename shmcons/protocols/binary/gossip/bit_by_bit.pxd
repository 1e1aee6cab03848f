cimport cython

from shmcons.registers.port cimport Port, Proposer

cdef long EMPTY


cdef class BitByBit(Proposer):
    cdef long entered, values, place
    cdef Proposer race
    cdef BitByBit rest

    @cython.locals(own=long)
    cdef long decide(self, Port port, long value, long seat) except -1 nogil

    @cython.locals(stride=long, value=long)
    cdef long find_entered(self, Port port, long pattern) except -1 nogil
