"""A compiled protocol on a small stack of its own, which stops at each access. fiber.py documents it."""

cimport cython
from cpython.exc cimport PyErr_Fetch, PyErr_NormalizeException
from cpython.ref cimport PyObject, Py_XDECREF
from posix.mman cimport MAP_ANONYMOUS, MAP_FAILED, MAP_NORESERVE, MAP_PRIVATE, PROT_NONE, PROT_READ, PROT_WRITE
from posix.mman cimport madvise, mmap, mprotect, munmap

from shmcons.registers.port cimport shm_below

from mmap import PAGESIZE

cdef extern from "<sys/mman.h>":
    """
    #ifndef MADV_NOHUGEPAGE /* only Linux has it */
    #define MADV_NOHUGEPAGE MADV_NORMAL
    #endif
    """
    enum: MADV_NOHUGEPAGE

# A protocol needs under 2 KB. The rest is for a signal handler, or for raising an error. Below each stack
# is a page that cannot be touched, so that an overflow is a fault and never another process's wrong answer.
cdef size_t GUARD_BYTES = PAGESIZE
cdef size_t STACK_BYTES = GUARD_BYTES + (1 << 17)

# The tops of the stacks are staggered, or they would share a few sets of the cache.
cdef enum:
    STAGGER = 5 * 64
    STAGGER_SPAN = 4096

cdef enum:
    LOADING, STORING, FENCING, ENDED

ctypedef long (*Unchecked)(Fiber) noexcept nogil


cdef class Stacks:
    def __cinit__(self, size_t count):
        flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE
        cdef void *start = mmap(NULL, count * STACK_BYTES, PROT_READ | PROT_WRITE, flags, -1, 0)
        if start == MAP_FAILED:
            raise MemoryError
        self.start, self.count = <char *>start, count
        madvise(start, count * STACK_BYTES, MADV_NOHUGEPAGE)  # only the top page of each is ever touched
        for seat in range(count):
            if mprotect(self.start + seat * STACK_BYTES, GUARD_BYTES, PROT_NONE):
                raise MemoryError(f"the system allows too few mappings for {count} stacks (vm.max_map_count)")

    def __dealloc__(self):
        if self.start:
            munmap(self.start, self.count * STACK_BYTES)


cdef long live(Fiber fiber) except -1 nogil:
    return fiber.proposer.decide(fiber.port, fiber.bit, fiber.seat)


cdef void keep_error(Fiber fiber) noexcept with gil:
    cdef PyObject *kind
    cdef PyObject *error
    cdef PyObject *traceback
    PyErr_Fetch(&kind, &error, &traceback)
    PyErr_NormalizeException(&kind, &error, &traceback)
    fiber.error = <object>error
    Py_XDECREF(kind)
    Py_XDECREF(error)
    Py_XDECREF(traceback)


cdef void begin(void **caller, void **stack) noexcept nogil:
    """The bottom of every stack. It holds nothing while the protocol runs, so it can be dropped."""
    cdef PyObject *fiber = <PyObject *>stack[2]
    (<Fiber>fiber).word = (<Unchecked>live)(<Fiber>fiber)
    if (<Fiber>fiber).word == -1:
        keep_error(<Fiber>fiber)
    (<Fiber>fiber).request = ENDED
    shm_switch(&(<Fiber>fiber).stack, (<Fiber>fiber).caller)


cdef class Fiber(Tap):
    def __init__(self, Stacks stacks not None, Proposer proposer not None, long words, entrant, bint fences):
        self.stacks, self.proposer, self.fences = stacks, proposer, fences
        self.bit, self.seat, self.state = entrant.input, entrant.seat, entrant.seed
        if not 0 <= self.seat < stacks.count:
            raise ValueError(f"there is no stack for seat {self.seat}")
        self.port = Port(tap=self, size=words)
        cdef char *end = stacks.start + (self.seat + 1) * STACK_BYTES
        cdef void **top = <void **>(end - self.seat * STAGGER % STAGGER_SPAN) - 4
        top[0], top[1], top[2] = <void *>begin, NULL, <void *>self
        self.stack = top

    def close(self):
        self.port = self.stacks = None

    cdef long load(self, long address) except? -1 nogil:
        self.request, self.address = LOADING, address
        shm_switch(&self.stack, self.caller)
        return self.word

    cdef int store(self, long address, long word) except -1 nogil:
        self.request, self.address, self.word = STORING, address, word
        shm_switch(&self.stack, self.caller)
        return 0

    cdef int fence(self) except -1 nogil:
        if self.fences:
            self.request = FENCING
            shm_switch(&self.stack, self.caller)
        return 0

    cdef long below(self, long bound) except -1 nogil:
        return shm_below(&self.state, bound)

    cdef int note_fallback(self) except -1 nogil:
        self.fell_back = True
        return 0
