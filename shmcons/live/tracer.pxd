cimport cython

from shmcons.registers.port cimport Port, Tap

cdef long ENTERED, FELL_BACK, LEFT, ORIGIN, RESUMED, RUNNING, STEPS, STRUCK, TRACE_CUT, TRACES_FULL
cdef long ADDRESS_SHIFT, TIME_LIMIT, TIME_SHIFT, NEVER, STEPS_BETWEEN_HEARTBEATS, LONGEST_GAP, SPIN_STEPS
cdef long FUTILE_TRIES, LOOPING, WAIT, WILL_RESUME


@cython.final
cdef class Tracer(Tap):
    cdef Port memory, log, head, record, dice, kept
    cdef public object heartbeat
    cdef object meet_fault, spill
    cdef bint tracing, is_excused
    cdef readonly bint may_spin
    cdef long futile_tries, changes_before_spin, spin_ends_at
    cdef public long max_steps, steps, changes
    cdef long allowance, next_chore, origin, latest, resumed, steps_kept
    cdef long fault_at, spill_at, spilled, yield_at, yield_every, gap

    @cython.locals(kept=object)
    cpdef keep_update(self, update, old)

    cpdef yield_cpu(self)
    cpdef int enter(self, long yield_every) except -1
    cpdef int leave(self) except -1
    cdef long now(self) noexcept nogil
    cdef long keep(self, long word) except? -1 nogil
    @cython.locals(entry=long)
    cdef int step(self, long address, long is_store) except -1 nogil
    cdef int do_chores(self) except -1 with gil
    cdef int strike(self) except -1
    cdef int give_way(self) except -1
