cimport cython

from shmcons.registers.port cimport Port


cdef extern from "pthread.h" nogil:
    ctypedef unsigned long pthread_t

cdef struct Rhythm:
    long *word
    long period
    int stopping


@cython.final
cdef class Bell:
    cdef Port port

    cpdef void ring(self) noexcept


@cython.final
cdef class Pulse:
    cdef Port port
    cdef Rhythm rhythm
    cdef pthread_t thread
    cdef int pid
    cdef bint beating

    cpdef void stop(self) noexcept
    cdef void halt(self) noexcept


cpdef long own_pid() noexcept
