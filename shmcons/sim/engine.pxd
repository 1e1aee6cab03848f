cimport cython

from shmcons.registers.port cimport Port, Tap
from shmcons.sim.cores cimport Cores
from shmcons.sim.fiber cimport Fiber, Stacks
from shmcons.sim.memory cimport Memory
from shmcons.sim.pickers cimport Picker
from shmcons.sim.waiting cimport Waiter

cdef long ADDRESS_SHIFT, STEPS_BETWEEN_REPORTS, TIME_SHIFT
cdef long FENCING, LOADING, ENDED, STORING
cdef str ATOMIC, EVENT, FENCE, LOAD, STORE


@cython.final
cdef class Simulation:
    cdef object setup, entrants, scheduler, journal, on_steps, main, pick
    cdef bint trace, booting, granted, on_a_bit, shows_addresses
    cdef Memory memory
    cdef long now, next_report, patience
    cdef Picker picker
    cdef Cores cores
    cdef set spinners
    cdef Stacks stacks
    cdef list kind, address, word, processes, threads, resume, events, runnable, seated
    cdef dict blocked

    @cython.locals(seat=long)
    cdef inline long choose(self) except -1

    @cython.locals(seat=long)
    cdef timing(self, list attempts)

    cdef vacate(self, long seat)

    @cython.locals(process=Process)
    cdef seat_fiber(self, long seat, index)

    @cython.locals(process=Process, fiber=Fiber)
    cdef drive(self)

    @cython.locals(fiber=Fiber, seat=long, bits=cython.ulong)
    cdef inline int post(self, Process process) except -1

    @cython.locals(fiber=Fiber)
    cdef retire(self, Process process)

    @cython.locals(chosen=long)
    cdef await_turn(self, long seat, str kind, long address)

    cdef inline show_step(self, long seat, str kind, long address)
    cdef bint must_spin(self, Process process) except -1
    cdef bint all_spin(self) except -1
    cdef block(self, Process process)
    cdef wake(self, Process process)

    @cython.locals(process=Process)
    cdef break_stalemate(self)

    @cython.locals(process=Process)
    cdef release(self, list processes, end)

    cdef note(self, long seat, str event, long operand, unsigned long value)
    cdef tell(self, long seat, str event, long operand, value)


cdef class Process(Tap):
    cdef Simulation simulation
    cdef Memory memory
    cdef object entries, end
    cdef readonly object entrant, attempt
    cdef Fiber fiber
    cdef Port dice, log
    cdef list buffer
    cdef Waiter waiter
    cdef long seat, steps, entered, last_step
    cdef bint fell_back

    cpdef take_part(self)
    cdef conclude(self, bint returned, result, error)
    cdef step(self, str kind, long address, long is_store)

    @cython.final
    cdef inline int count(self, long address, long is_store) except -1

    cdef grow_trace(self)
    cdef changes_memory(self)

    @cython.locals(word=cython.ulong)
    cdef long load(self, long address) except? -1 with gil

    @cython.locals(bits=cython.ulong)
    cdef int store(self, long address, long word) except -1 with gil

    cdef int fence(self) except -1 with gil
    cdef long below(self, long bound) except -1 with gil
    cdef int note_fallback(self) except -1 with gil

    cdef sleep(self)
    cdef spin_on(self)
