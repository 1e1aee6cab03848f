"""Clocks, a futex and a heartbeat, straight from the kernel. native.py is the interpreted fallback, and documents both."""

cimport cython
from libc.errno cimport EAGAIN, errno
from libc.limits cimport INT_MAX
from posix.signal cimport SIG_SETMASK, sigfillset, sigset_t
from posix.time cimport CLOCK_MONOTONIC, CLOCK_REALTIME, timespec
from posix.unistd cimport getpid

from shmcons.registers.port cimport shm_load, shm_store

import os

EVERYONE = INT_MAX

cdef extern from "sys/syscall.h" nogil:
    long SYS_clock_gettime, SYS_futex

cdef extern from "unistd.h" nogil:
    long syscall(long number, ...)

cdef extern from "pthread.h" nogil:
    ctypedef unsigned long pthread_t
    ctypedef struct pthread_mutex_t:
        pass
    int pthread_create(pthread_t *thread, void *attributes, void *(*body)(void *) noexcept nogil, void *argument)
    ctypedef void (*Hook)() noexcept nogil
    int pthread_atfork(Hook before, Hook in_parent, Hook in_child)
    int pthread_detach(pthread_t thread)
    int pthread_mutex_init(pthread_mutex_t *mutex, void *attributes)
    int pthread_mutex_lock(pthread_mutex_t *mutex)
    int pthread_mutex_unlock(pthread_mutex_t *mutex)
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


cdef bint sleep_while(void *word, unsigned int value, long nanoseconds) noexcept nogil:
    cdef timespec span
    span.tv_sec, span.tv_nsec = nanoseconds // BILLION, nanoseconds % BILLION
    return syscall(SYS_futex, word, FUTEX_WAIT, value, &span) == 0 or errno == EAGAIN


def monotonic_ns():
    return read_clock(CLOCK_MONOTONIC)


def wall_ns():
    return read_clock(CLOCK_REALTIME)


@cython.final
cdef class Futex:
    def __init__(self, word):
        self.port = Port(word)

    def sleep(self, unsigned int ticket, double seconds):
        cdef bint woken
        with nogil:
            woken = sleep_while(self.port.words, ticket, <long>(seconds * BILLION))
        return woken

    def ask(self, int ticket):
        shm_store(self.port.words, ticket)

    cpdef void ring(self) noexcept:
        if shm_load(self.port.words) != 0:
            shm_store(self.port.words, 0)
            syscall(SYS_futex, self.port.words, FUTEX_WAKE, INT_MAX)

    cpdef unsigned int ticket(self) noexcept:
        return <unsigned int>shm_load(self.port.words)

    cpdef void wake(self, int count) noexcept:
        shm_store(self.port.words, <unsigned int>(self.ticket() + 1))
        syscall(SYS_futex, self.port.words, FUTEX_WAKE, count)


# The one thread that beats for this process's heartbeats. `guard` covers all of this, and the list's links.
cdef pthread_mutex_t guard
cdef Rhythm *rhythms = NULL
cdef pthread_t beater
cdef long beaters = 0  # ever started
cdef long serving = 0  # the number of the one that is running, if any is
cdef long next_beat = 0
cdef unsigned int nudges = 0


cdef void *beat(void *number) noexcept nogil:
    global serving, next_beat
    cdef Rhythm *rhythm
    cdef long now, pause
    cdef unsigned int seen
    pthread_mutex_lock(&guard)
    while serving == <long>number and rhythms != NULL:
        now, pause, seen, rhythm = read_clock(CLOCK_MONOTONIC), BILLION, nudges, rhythms
        while rhythm != NULL:
            shm_store(rhythm.word, now)
            pause, rhythm = min(pause, rhythm.period), rhythm.next
        next_beat = now + pause
        pthread_mutex_unlock(&guard)
        sleep_while(&nudges, seen, pause)
        pthread_mutex_lock(&guard)
    if serving == <long>number:  # otherwise a fork has dismissed this thread, and joins it
        serving = 0
        pthread_detach(beater)
    pthread_mutex_unlock(&guard)
    return NULL


cdef void nudge() noexcept nogil:
    global nudges
    nudges += 1
    syscall(SYS_futex, &nudges, FUTEX_WAKE, INT_MAX)


cdef int start_beater() noexcept nogil:
    global beaters, serving, next_beat
    cdef sigset_t every, before
    sigfillset(&every)  # the program's signals are not ours to take
    pthread_sigmask(SIG_SETMASK, &every, &before)
    beaters += 1
    cdef int failure = pthread_create(&beater, NULL, beat, <void *>beaters)
    pthread_sigmask(SIG_SETMASK, &before, NULL)
    if not failure:
        serving, next_beat = beaters, 0
    return failure


cdef void before_fork() noexcept nogil:
    """An idle thread goes, or Python would warn of a fork with threads in a program that holds nothing."""
    global serving
    pthread_mutex_lock(&guard)
    cdef pthread_t idle = beater
    if serving and rhythms == NULL:
        serving = 0
        nudge()
        pthread_mutex_unlock(&guard)
        pthread_join(idle, NULL)
        pthread_mutex_lock(&guard)


cdef void in_parent() noexcept nogil:
    pthread_mutex_unlock(&guard)


cdef void in_child() noexcept nogil:
    global rhythms, serving
    while rhythms != NULL:
        rhythms.link = NULL
        rhythms = rhythms.next
    serving = 0
    pthread_mutex_unlock(&guard)


if pthread_mutex_init(&guard, NULL) or pthread_atfork(before_fork, in_parent, in_child):
    raise MemoryError


@cython.final
@cython.no_gc_clear  # the port must keep the word mapped until __dealloc__ has taken it off the list
cdef class Heartbeat:
    def __init__(self, word, long period):
        self.port = Port(word)
        self.rhythm.word, self.rhythm.period = self.port.words, period
        self.pid = known_pid
        shm_store(self.rhythm.word, read_clock(CLOCK_MONOTONIC))

    def __dealloc__(self):
        self.stop()

    def copy(self):
        return Heartbeat(<object>self.port.buffer.obj, self.rhythm.period)

    def start(self):
        global rhythms
        cdef long now = read_clock(CLOCK_MONOTONIC)
        if self.pid != known_pid:
            return
        pthread_mutex_lock(&guard)
        cdef int failure = 0 if serving else start_beater()
        if not failure and self.rhythm.link == NULL:
            shm_store(self.rhythm.word, now)
            self.rhythm.next, self.rhythm.link = rhythms, &rhythms
            if rhythms != NULL:
                rhythms.link = &self.rhythm.next
            rhythms = &self.rhythm
            if next_beat > now + self.rhythm.period:
                nudge()
        pthread_mutex_unlock(&guard)
        if failure:
            raise RuntimeError(f"can't start new thread: {os.strerror(failure)}")

    cpdef void stop(self) noexcept:
        pthread_mutex_lock(&guard)
        if self.rhythm.link != NULL:
            self.rhythm.link[0] = self.rhythm.next
            if self.rhythm.next != NULL:
                self.rhythm.next.link = self.rhythm.link
            self.rhythm.link = NULL
        pthread_mutex_unlock(&guard)
