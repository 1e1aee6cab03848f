cimport cython

from shmcons.registers.port cimport Port, Tap
from shmcons.sim.state cimport RunState

cdef long ADDRESS_SHIFT, TIME_SHIFT


cdef class Process(Tap):
    cdef RunState state
    cdef object entries, end
    cdef readonly object entrant, attempt
    cdef Port log
    cdef long seat, steps, entered, last_step
    cdef bint fell_back

    cdef int count(self, long address, long is_store) except -1
    cdef grow_trace(self)

    @cython.locals(state=RunState)
    cdef conclude(self, bint returned, result, error)
