"""The compiled port. port.py is its interpreted fallback, and documents both."""

cimport cython
from cpython.buffer cimport PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.exc cimport PyErr_CheckSignals
from cpython.ref cimport PyObject, Py_XDECREF, Py_XINCREF

from shmcons.arguments import whole
from shmcons.errors import SeatError
from shmcons.registers.updates import FENCE_ORDERS, LOAD_ORDERS, SEQ_CST, STORE_ORDERS, check_order

ENGINE = "compiled"

# About 10 ms: soon enough for Ctrl-C, and too seldom for taking the GIL to matter.
cdef long STEPS_BETWEEN_SIGNAL_CHECKS = 1 << 22


cdef class Tap:
    cdef long load(self, long address) except? -1 nogil:
        raise NotImplementedError

    cdef int store(self, long address, long word) except -1 nogil:
        raise NotImplementedError

    cdef int fence(self) except -1 nogil:
        raise NotImplementedError

    cdef long below(self, long bound) except -1 nogil:
        raise NotImplementedError

    cdef int note_fallback(self) except -1 nogil:
        raise NotImplementedError


cdef long checked(Port port, address) except -1:
    if type(address) is int and 0 <= address < port.size:
        return address
    return whole("an address", address, 0, port.size - 1)


cdef class CheckedCalls:
    """What interpreted code sees of a Port, whose own methods are inline C."""

    def load(self, address, order=None):
        if order is not None:
            check_order(order, LOAD_ORDERS)
        return <unsigned long>(<Port?>self).load(checked(self, address))

    def load_any(self, first, count):
        return self.load(first + self.below(count))

    def store(self, address, word, order=None):
        cdef unsigned long bits
        if order is not None:
            check_order(order, STORE_ORDERS)
        try:
            bits = word if type(word) is int else whole("a word", word)
        except OverflowError:
            bits = whole("a word", word, 0, 2**64 - 1)
        with cython.critical_section(self):  # with no GIL, a store could otherwise land after `revoke`
            (<Port?>self).store(checked(self, address), <long>bits)
        if order is not None and order == SEQ_CST:
            (<Port?>self).fence()

    def fence(self, order=None):
        if order is None or check_order(order, FENCE_ORDERS) == SEQ_CST:
            (<Port?>self).fence()

    def below(self, bound):
        return (<Port?>self).below(whole("a bound", bound, 1, 2**63 - 1))

    def note_fallback(self):
        (<Port?>self).note_fallback()


@cython.no_gc_clear  # the buffer must keep its owner until __dealloc__ releases it
cdef class Port(CheckedCalls):
    def __cinit__(self, memory=None, seed=0, *, Tap tap=None, long size=0):
        self.state = seed & 0xFFFFFFFFFFFFFFFF
        self.tap = tap
        self.tapped = tap is not None
        self.size = size
        if self.tapped:
            return
        self.detour_at = STEPS_BETWEEN_SIGNAL_CHECKS
        PyObject_GetBuffer(memory, &self.buffer, PyBUF_WRITABLE)
        # A reference that the collector cannot see. It would clear a memoryview that we still borrow from.
        Py_XINCREF(<PyObject *>self.buffer.obj)
        self.words = <long *>self.buffer.buf
        self.size = self.buffer.len // 8

    def __dealloc__(self):
        Py_XDECREF(<PyObject *>self.buffer.obj)
        PyBuffer_Release(&self.buffer)

    def shift(self, long words):
        if not -self.origin <= words <= self.size:
            raise ValueError(f"a shift of {words} words leaves the memory")
        self.origin += words
        self.size -= words
        if not self.tapped:
            self.words += words

    cdef long detour_load(self, long address) except? -1 nogil:
        if self.tapped:
            return self.tap.load(self.origin + address)
        self.poll_signals()
        return shm_load(self.words + address)

    cdef int detour_store(self, long address, long word) except -1 nogil:
        if self.tapped:
            return self.tap.store(self.origin + address, word)
        self.poll_signals()
        shm_store(self.words + address, word)
        return 0

    cdef int poll_signals(self) except -1 with gil:
        PyErr_CheckSignals()
        with cython.critical_section(self):
            if self.revoked is not None:  # perhaps by a handler, just now
                raise SeatError(self.revoked)
            self.detour_at = self.steps + STEPS_BETWEEN_SIGNAL_CHECKS
        return 0

    cpdef revoke(self, str reason):
        with cython.critical_section(self):
            if self.revoked is None:
                self.revoked = reason
            self.detour_at = 0


cdef class Proposer:
    cdef long decide(self, Port port, long bit, long seat) except -1 nogil:
        raise NotImplementedError

    def propose(self, Port port not None, long bit, long seat):
        cdef long decision
        if port.tapped:  # a tap may switch greenlets, which needs the GIL throughout
            return self.decide(port, bit, seat)
        with nogil:
            decision = self.decide(port, bit, seat)
        return decision


def check_machine():
    pass


def is_aligned(memory):
    return <size_t>Port(memory).words % 8 == 0
