cimport cython

from shmcons.registers.port cimport Port, Tap

cdef long ENTERED, FELL_BACK, LEFT, ORIGIN, RESUMED, RUNNING, STEPS, STRUCK, TRACE_CUT, TRACES_FULL
cdef long ADDRESS_SHIFT, TIME_LIMIT, TIME_SHIFT, NEVER, STEPS_BETWEEN_BEATS, LONGEST_GAP, SPIN_STEPS
cdef long FUTILE_TRIES, LOOPING, WAIT


@cython.final
cdef class Tracer(Tap):
    cdef Port memory, log, head, record, dice, kept
    cdef public object beat
    cdef bint tracing
    cdef readonly bint may_spin
    cdef long futile_tries, changes_before_spin, spin_ends_at
    cdef public long max_steps, steps, changes
    cdef long next_chore, origin, latest, resumed, steps_kept
    cdef long fault_at, fault_signal, yield_at, yield_every, gap

    @cython.locals(kept=object)
    cpdef keep_update(self, update, old)

    cpdef int enter(self, long yield_every) except -1
    cpdef int leave(self) except -1
    cdef long now(self) noexcept nogil
    cdef long keep(self, long word) except? -1 nogil
    cdef int step(self, long address, long is_store) except -1 nogil
    cdef int do_chores(self) except -1 with gil
    cdef int strike(self) except -1
    cdef int give_way(self) except -1
