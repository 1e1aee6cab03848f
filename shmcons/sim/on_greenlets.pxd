cimport cython

from shmcons.registers.port cimport Port
from shmcons.sim.blocking cimport Blockable, Blocking
from shmcons.sim.memory cimport Memory
from shmcons.sim.process cimport Process
from shmcons.sim.state cimport RunState
from shmcons.sim.turns cimport Turns
from shmcons.sim.waiting cimport Waiter

cdef str ATOMIC, EVENT, FENCE, LOAD, STORE


@cython.final
cdef class OnGreenlets:
    cdef RunState state
    cdef Turns turns
    cdef Blocking blocking
    cdef list processes
    cdef long first_lap_at


cdef class GreenletProcess(Blockable):
    cdef Blocking blocking
    cdef Turns turns
    cdef Memory memory
    cdef Port dice

    cdef step(self, str kind, long address, long is_store)
    cdef changes_memory(self)

    @cython.locals(word=cython.ulong)
    cdef long load(self, long address) except? -1 with gil

    @cython.locals(bits=cython.ulong)
    cdef int store(self, long address, long word) except -1 with gil

    cdef int fence(self) except -1 with gil
    cdef long below(self, long bound) except -1 with gil
    cdef int note_fallback(self) except -1 with gil
