"""Clocks, a bell and a pulse, straight from the kernel. native.py is the interpreted twin, and documents both."""

cimport cython
from libc.limits cimport INT_MAX
from posix.signal cimport SIG_SETMASK, sigfillset, sigset_t
from posix.time cimport CLOCK_MONOTONIC, CLOCK_REALTIME, timespec
from posix.unistd cimport getpid

from shmcons.registers.port cimport shm_load, shm_store

import os

cdef extern from "sys/syscall.h" nogil:
    long SYS_clock_gettime, SYS_futex

cdef extern from "unistd.h" nogil:
    long syscall(long number, ...)

cdef extern from "pthread.h" nogil:
    int pthread_create(pthread_t *thread, void *attributes, void *(*body)(void *) noexcept nogil, void *argument)
    int pthread_atfork(void *before, void *in_parent, void (*in_child)() noexcept nogil)
    int pthread_join(pthread_t thread, void **result)
    int pthread_sigmask(int how, sigset_t *new, sigset_t *old)

cdef enum:
    FUTEX_WAIT = 0
    FUTEX_WAKE = 1
    BILLION = 1000000000


cdef long known_pid = getpid()


cdef void note_fork() noexcept nogil:
    global known_pid
    known_pid = getpid()


if pthread_atfork(NULL, NULL, note_fork):
    raise MemoryError


cpdef long own_pid() noexcept:
    return known_pid


cdef long read_clock(int clock) noexcept nogil:
    cdef timespec now
    syscall(SYS_clock_gettime, clock, &now)  # not through the C library, where libfaketime sits
    return now.tv_sec * BILLION + now.tv_nsec


cdef void sleep_while(void *word, int value, long nanoseconds) noexcept nogil:
    cdef timespec span
    span.tv_sec, span.tv_nsec = nanoseconds // BILLION, nanoseconds % BILLION
    syscall(SYS_futex, word, FUTEX_WAIT, value, &span)


def monotonic_ns():
    return read_clock(CLOCK_MONOTONIC)


def wall_ns():
    return read_clock(CLOCK_REALTIME)


@cython.final
cdef class Bell:
    def __init__(self, word):
        self.port = Port(word)

    def ask(self, int ticket):
        shm_store(self.port.words, ticket)

    def sleep(self, int ticket, long nanoseconds):
        with nogil:
            sleep_while(self.port.words, ticket, nanoseconds)

    cpdef void ring(self) noexcept:
        if shm_load(self.port.words) != 0:
            shm_store(self.port.words, 0)
            syscall(SYS_futex, self.port.words, FUTEX_WAKE, INT_MAX)


cdef void *beat(void *argument) noexcept nogil:
    cdef Rhythm *rhythm = <Rhythm *>argument
    while not rhythm.stopping:
        shm_store(rhythm.word, read_clock(CLOCK_MONOTONIC))
        sleep_while(&rhythm.stopping, 0, rhythm.period)
    return NULL


@cython.final
@cython.no_gc_clear  # the port must keep the word mapped until __dealloc__ has ended the thread
cdef class Pulse:
    def __init__(self, word, long period):
        self.port = Port(word)
        self.rhythm.word, self.rhythm.period = self.port.words, period
        self.pid = getpid()
        shm_store(self.rhythm.word, read_clock(CLOCK_MONOTONIC))

    def __dealloc__(self):
        self.halt()

    def start(self):
        cdef sigset_t every, before
        if self.beating or self.pid != getpid():
            return
        self.rhythm.stopping = False
        sigfillset(&every)  # the program's signals are not ours to take
        pthread_sigmask(SIG_SETMASK, &every, &before)
        cdef int failure = pthread_create(&self.thread, NULL, beat, &self.rhythm)
        pthread_sigmask(SIG_SETMASK, &before, NULL)
        if failure:
            raise RuntimeError(f"can't start new thread: {os.strerror(failure)}")
        self.beating = True

    cpdef void stop(self) noexcept:
        with cython.critical_section(self):  # with no GIL, two threads may end one term
            self.halt()

    cdef void halt(self) noexcept:
        if self.beating and self.pid == getpid():
            self.rhythm.stopping = True
            syscall(SYS_futex, &self.rhythm.stopping, FUTEX_WAKE, 1)
            pthread_join(self.thread, NULL)
        self.beating = False
