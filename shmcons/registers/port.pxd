# The fast path lives here so that it inlines into every compiled protocol.
cimport cython


cdef extern from "machine.h" nogil:
    long shm_load(long *word)
    void shm_store(long *word, long value)
    void shm_fence()
    long shm_below(unsigned long long *state, long bound)
    long shm_nanoseconds()
    bint shm_rarely(bint condition)
    int sched_yield()


cdef class Tap:
    cdef long load(self, long address) except? -1 nogil
    cdef int store(self, long address, long word) except -1 nogil
    cdef int fence(self) except -1 nogil
    cdef long below(self, long bound) except -1 nogil
    cdef int note_fallback(self) except -1 nogil


cdef class CheckedCalls:
    pass


@cython.final
cdef class Port(CheckedCalls):
    cdef long *words
    cdef readonly long steps
    cdef long detour_at
    cdef unsigned long long state
    cdef bint tapped
    cdef long origin
    cdef readonly long size
    cdef Tap tap
    cdef str revoked
    cdef Py_buffer buffer

    cdef long detour_load(self, long address) except? -1 nogil
    cdef int detour_store(self, long address, long word) except -1 nogil
    cdef int poll_signals(self) except -1 with gil
    cpdef revoke(self, str reason)

    cdef inline long load(self, long address) except? -1 nogil:
        self.steps += 1
        if shm_rarely(self.steps > self.detour_at):
            return self.detour_load(address)
        return shm_load(self.words + address)

    cdef inline long load_any(self, long first, long count) except? -1 nogil:
        self.steps += 1
        if shm_rarely(self.steps > self.detour_at):
            return self.detour_load(first + self.below(count))
        return shm_load(self.words + first + shm_below(&self.state, count))

    cdef inline int store(self, long address, long word) except -1 nogil:
        self.steps += 1
        if shm_rarely(self.steps > self.detour_at):
            return self.detour_store(address, word)
        shm_store(self.words + address, word)
        return 0

    cdef inline int fence(self) except -1 nogil:
        if shm_rarely(self.tapped):
            return self.tap.fence()
        shm_fence()
        return 0

    cdef inline long below(self, long bound) except -1 nogil:
        if shm_rarely(self.tapped):
            return self.tap.below(bound)
        return shm_below(&self.state, bound)

    cdef inline int note_fallback(self) except -1 nogil:
        return self.tap.note_fallback() if self.tapped else 0

    cdef inline long nanoseconds(self) noexcept nogil:
        return shm_nanoseconds()

    cdef inline void yield_cpu(self) noexcept nogil:
        sched_yield()


cdef class Proposer:
    cdef long decide(self, Port port, long bit, long seat) except -1 nogil
