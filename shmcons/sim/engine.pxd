cimport cython

from shmcons.registers.port cimport Port, Tap

cdef long ADDRESS_SHIFT, BUFFER_CAPACITY, STEPS_BETWEEN_REPORTS, TIME_SHIFT
cdef str FENCE, LOAD, STORE


@cython.final
cdef class Simulation:
    cdef object setup, entrants, scheduler, journal, on_steps, raw, main, pick
    cdef bint tso, trace, booting, granted
    cdef Port memory
    cdef long now
    cdef list kind, address, word, buffers, buffered, holders, threads, resume, events
    cdef dict blocked, watchers

    @cython.locals(chosen=long)
    cdef await_turn(self, long seat, str kind, long address)

    @cython.locals(seat=long)
    cdef long choose(self) except -1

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
    cdef object entrant, entries, first_step, end
    cdef readonly object attempt
    cdef Port dice, log
    cdef list buffer
    cdef dict seen
    cdef long seat, steps, entered, last_step, tried_at
    cdef bint fell_back

    @cython.locals(decision=object, error=object)
    cpdef take_part(self)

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
