cimport cython

from shmcons.registers.port cimport Port, Tap
from shmcons.sim.fiber cimport Fiber, Stacks
from shmcons.sim.pickers cimport Picker

cdef long ADDRESS_SHIFT, BUFFER_CAPACITY, STEPS_BETWEEN_REPORTS, TIME_SHIFT
cdef long FENCING, LOADING, ENDED, STORING
cdef str FENCE, LOAD, STORE


@cython.final
cdef class Simulation:
    cdef object setup, entrants, scheduler, journal, on_steps, raw, main, pick
    cdef bint tso, trace, booting, granted, on_a_bit
    cdef Port memory
    cdef long now, next_report
    cdef Picker picker
    cdef Stacks stacks
    cdef list kind, address, word, buffers, buffered, holders, threads, resume, events, runnable, seated
    cdef dict blocked, watchers

    @cython.locals(holder=Holder)
    cdef seat_fiber(self, long seat, index)

    @cython.locals(holder=Holder, fiber=Fiber)
    cdef drive(self)

    @cython.locals(fiber=Fiber, seat=long, bits=cython.ulong)
    cdef inline int post(self, Holder holder) except -1

    @cython.locals(fiber=Fiber)
    cdef retire(self, Holder holder)

    cdef vacate(self, long seat)

    @cython.locals(chosen=long)
    cdef await_turn(self, long seat, str kind, long address)

    @cython.locals(seat=long)
    cdef inline long choose(self) except -1

    @cython.locals(holder=Holder)
    cdef write(self, long address, unsigned long word)

    cdef block(self, Holder holder)
    cdef wake(self, Holder holder)

    @cython.locals(holder=Holder)
    cdef break_stalemate(self)

    cdef land(self, long seat)
    cdef flush(self, long seat)
    cdef note(self, long seat, str event, long operand, unsigned long value)
    cdef tell(self, long seat, str event, long operand, value)


cdef class Holder(Tap):
    cdef Simulation simulation
    cdef object entries, first_step, end
    cdef readonly object entrant, attempt
    cdef Fiber fiber
    cdef Port dice, log
    cdef list buffer
    cdef dict seen
    cdef long seat, steps, entered, last_step, tried_at
    cdef bint fell_back

    cpdef take_part(self)
    cdef conclude(self, bint returned, result, error)

    @cython.final
    cdef inline int count(self, long address, long is_store) except -1

    cdef int commit(self, long address, unsigned long bits) except -1
    cdef step(self, str kind, long address, long is_store)
    cdef unsigned long view(self, long address) except? 0
    cdef bint is_outdated(self) except -1

    @cython.locals(word=cython.ulong)
    cdef long load(self, long address) except? -1 with gil

    @cython.locals(bits=cython.ulong)
    cdef int store(self, long address, long word) except -1 with gil

    cdef int fence(self) except -1 with gil
    cdef long below(self, long bound) except -1 with gil
    cdef int note_fallback(self) except -1 with gil
