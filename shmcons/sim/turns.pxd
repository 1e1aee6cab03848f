cimport cython

from shmcons.sim.state cimport RunState


@cython.final
cdef class Turns:
    cdef RunState state
    cdef list resume
    cdef bint is_scheduling, is_granted

    @cython.locals(chosen=long)
    cdef await_turn(self, long seat, str kind, long address)

    cdef leave(self, long seat)
    cdef suspend(self, long seat)
