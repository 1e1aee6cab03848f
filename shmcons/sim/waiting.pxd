cimport cython

from shmcons.sim.memory cimport Memory


@cython.final
cdef class Waiter:
    cdef Memory memory
    cdef long seat, first_lap_at, quiet_steps, next_lap_at
    cdef bint is_trying, is_in_lap, seems_to_spin
    cdef list steps
    cdef dict words
    cdef object landmark

    cdef begin_lap(self)
    cdef changed_nothing(self, str kind, long address, unsigned long word)
    cdef moved_on(self)
    cdef bint is_spinning(self, str kind, long address) except -1
    cdef bint is_outdated(self) except -1
