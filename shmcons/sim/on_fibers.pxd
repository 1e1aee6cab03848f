cimport cython

from shmcons.sim.fiber cimport Fiber, Stacks
from shmcons.sim.memory cimport Memory
from shmcons.sim.process cimport Process
from shmcons.sim.state cimport RunState

cdef long FENCING, LOADING, ENDED, STORING
cdef str FENCE, LOAD, STORE


@cython.final
cdef class FiberProcess(Process):
    cdef Fiber fiber


@cython.final
cdef class OnFibers:
    cdef RunState state
    cdef Memory memory
    cdef Stacks stacks
    cdef list processes, seated

    @cython.locals(process=FiberProcess, fiber=Fiber)
    cpdef list run(self)

    @cython.locals(process=FiberProcess)
    cdef seat(self, entrant)

    @cython.locals(state=RunState, fiber=Fiber, seat=long, bits=cython.ulong)
    cdef inline int post(self, FiberProcess process) except -1

    @cython.locals(fiber=Fiber)
    cdef retire(self, FiberProcess process)
