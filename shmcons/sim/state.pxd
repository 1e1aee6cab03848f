cimport cython

from shmcons.sim.cores cimport Cores
from shmcons.sim.memory cimport Memory
from shmcons.sim.pickers cimport Picker

cdef long STEPS_BETWEEN_REPORTS


@cython.final
cdef class RunState:
    cdef readonly object setup, entrants, scheduler, journal
    cdef object on_steps, main, pick
    cdef readonly bint trace
    cdef bint on_a_bit, shows_addresses
    cdef readonly Memory memory
    cdef readonly long now
    cdef long next_report
    cdef Picker picker
    cdef readonly Cores cores
    cdef list kind, address, word, runnable, arrivals
    cdef readonly list events

    @cython.locals(seat=long)
    cdef long choose(self) except -1

    cdef drain(self)

    @cython.locals(seat=long)
    cdef long ask_scheduler(self) except -1

    cdef report_progress(self)
    cdef admit(self, list newcomers)
    cdef show_step(self, long seat, str kind, long address)
    cdef vacate(self, long seat)
    cdef wake(self, long seat, str kind, long address)
    cdef note(self, long seat, str event, long operand, unsigned long value)
    cdef tell(self, long seat, str event, long operand, value)
