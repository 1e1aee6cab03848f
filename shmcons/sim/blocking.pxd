cimport cython

from shmcons.sim.process cimport Process
from shmcons.sim.state cimport RunState
from shmcons.sim.turns cimport Turns
from shmcons.sim.waiting cimport Waiter


cdef class Blockable(Process):
    cdef Waiter waiter


@cython.final
cdef class Blocking:
    cdef RunState state
    cdef Turns turns
    cdef dict blocked
    cdef set spinners

    cdef sleep(self, Blockable process)
    cdef bint must_spin(self, Blockable process) except -1
    cdef bint all_spin(self) except -1
    cdef spin_on(self, Blockable process)
    cdef block(self, Blockable process)
    cpdef wake_if_outdated(self, Blockable process)
    cdef wake(self, Blockable process)

    @cython.locals(process=Blockable)
    cdef break_stalemate(self)

    @cython.locals(process=Blockable)
    cdef release(self, list processes, end)
