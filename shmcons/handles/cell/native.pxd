cimport cython

from shmcons.registers.port cimport Port


cdef struct Rhythm:
    long *word
    long period
    Rhythm *next
    Rhythm **link  # the pointer that leads here, or NULL off the list


@cython.final
cdef class Futex:
    cdef Port port

    cpdef void ring(self) noexcept
    cpdef unsigned int ticket(self) noexcept
    cpdef void wake(self, int count) noexcept


@cython.final
cdef class Heartbeat:
    cdef Port port
    cdef Rhythm rhythm
    cdef long pid

    cpdef void stop(self) noexcept


cpdef long own_pid() noexcept
