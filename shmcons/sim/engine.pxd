cimport cython

from shmcons.registers.port cimport Port, Tap

cdef long ADDRESS_SHIFT, BUFFER_CAPACITY, STEPS_BETWEEN_REPORTS, TIME_SHIFT
cdef str FENCE, LOAD, STORE


@cython.final
cdef class Simulation:
    cdef object instance, entrants, scheduler, journal, on_steps, raw, main, pick
    cdef bint tso, trace, booting
    cdef Port memory
    cdef long now
    cdef list kind, address, word, buffers, buffered, holders, threads, resume

    @cython.locals(chosen=long)
    cdef await_turn(self, long seat, str kind, long address)

    @cython.locals(seat=long)
    cdef long choose(self) except -1

    cdef land(self, long seat)
    cdef flush(self, long seat)
    cdef note(self, long seat, str event, long operand, unsigned long value)


cdef class Holder(Tap):
    cdef Simulation simulation
    cdef object entrant
    cdef object entries
    cdef readonly object attempt
    cdef Port dice, log
    cdef list buffer
    cdef long seat, steps, entered, last_step
    cdef bint fell_back

    @cython.locals(decision=object, error=object)
    cpdef take_part(self)

    cdef step(self, str kind, long address, long is_store)

    @cython.locals(word=long)
    cdef long load(self, long address) except? -1 with gil

    cdef int store(self, long address, long word) except -1 with gil
    cdef int fence(self) except -1 with gil
    cdef long below(self, long bound) except -1 with gil
    cdef int note_fallback(self) except -1 with gil
