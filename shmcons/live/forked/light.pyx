"""Light workers. light.py documents them."""

cimport cython
from cpython.exc cimport PyErr_SetFromErrno
from libc.signal cimport SIG_DFL, SIG_IGN, SIGINT, SIGKILL, SIGTERM, SIGUSR1, signal
from posix.mman cimport MAP_FAILED, MAP_SHARED, PROT_READ, PROT_WRITE, mmap
from posix.signal cimport sigaddset, sigemptyset, sigset_t
from posix.unistd cimport _exit, fork, getpid, getppid, nice, pause, write

from shmcons.live.tracer cimport Tracer
from shmcons.registers.port cimport Port, Proposer

from shmcons.live import scoreboard

cdef extern from "<poll.h>":
    struct pollfd:
        int fd
        short events
    enum: POLLIN
    int poll(pollfd *descriptors, unsigned long count, int timeout)

cdef extern from "<signal.h>":
    int sigwait(const sigset_t *signals, int *heard)

cdef extern from "<sys/prctl.h>":
    enum: PR_SET_PDEATHSIG
    int prctl(int option, unsigned long argument)

cdef long PID = scoreboard.PID, RETURNED = scoreboard.RETURNED


cdef struct Room:
    long **words
    long *size
    long offset, length


@cython.final
cdef class LightWorker:
    cdef Proposer proposer
    cdef Tracer tracer
    cdef Port port
    cdef object on_error
    cdef Room rooms[2]
    cdef long index, bit, seat, yield_every, room_count
    cdef int news, barrier, traces, niceness
    cdef bint is_successor

    def __init__(self, index, entrant, job, channels, Proposer proposer, Tracer tracer, rooms, on_error):
        cdef Port port
        self.index, self.bit, self.seat = index, entrant.input, entrant.seat
        self.is_successor = index >= job.procs
        self.yield_every, self.niceness = job.yield_every, job.niceness(entrant)
        self.news, self.barrier, self.traces = channels.news, channels.barrier, channels.traces
        self.proposer, self.tracer, self.on_error = proposer, tracer, on_error
        self.port = Port(tap=tracer, size=tracer.memory.size)
        for port, offset, length in rooms[:2]:  # the tracer keeps these ports alive
            self.rooms[self.room_count] = Room(&port.words, &port.size, offset, length)
            self.room_count += 1

    def fork(self):
        cdef int parent = getpid(), pid = fork()
        if pid < 0:
            PyErr_SetFromErrno(OSError)
        if pid:
            return pid
        try:
            prctl(PR_SET_PDEATHSIG, SIGKILL)
            if getppid() == parent:
                self.serve()
        finally:
            _exit(1)

    cdef serve(self):
        signal(SIGINT, SIG_IGN)
        signal(SIGTERM, SIG_DFL)
        try:
            self.take_part()
        except BaseException as error:
            self.on_error(self.index, error)
        self.tell(1)
        while True:  # to exit now would take the CPU from those who have yet to decide
            pause()

    cdef int take_part(self) except -1:
        cdef Room *room
        cdef void *start
        cdef pollfd barrier = pollfd(self.barrier, POLLIN)
        cdef sigset_t succeed
        cdef int heard
        cdef long decision, number
        for number in range(self.room_count):
            room = &self.rooms[number]
            start = mmap(NULL, room.length, PROT_READ | PROT_WRITE, MAP_SHARED, self.traces, room.offset)
            if start == MAP_FAILED:
                PyErr_SetFromErrno(OSError)
            room.words[0], room.size[0] = <long *>start, room.length // 8
        if self.niceness:
            nice(self.niceness)
        self.tracer.record.store(PID, getpid())
        self.tell(0)
        if self.is_successor:
            sigemptyset(&succeed)
            sigaddset(&succeed, SIGUSR1)
            sigwait(&succeed, &heard)
        else:
            while poll(&barrier, 1, -1) < 1:
                pass
        self.tracer.enter(self.yield_every)
        decision = self.proposer.decide(self.port, self.bit, self.seat)
        self.tracer.leave()
        return self.tracer.record.store(RETURNED, 1 + decision)

    cdef void tell(self, unsigned int is_done) noexcept:
        cdef unsigned int news = 2 * self.index + is_done
        if write(self.news, &news, sizeof(news)) < 0:
            _exit(1)
