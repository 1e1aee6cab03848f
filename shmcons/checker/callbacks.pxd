cimport cython

from shmcons.registers.port cimport Port, Proposer, Tap


cdef class CallbackTap(Tap):
    cdef object listener

    @cython.locals(bits=cython.ulong)
    cdef long load(self, long address) except? -1 with gil

    @cython.locals(bits=cython.ulong)
    cdef int store(self, long address, long word) except -1 with gil

    cdef int fence(self) except -1 with gil
    cdef long below(self, long bound) except -1 with gil
    cdef int note_fallback(self) except -1 with gil


cdef class CallbackProposer(Proposer):
    cdef object function

    cdef long decide(self, Port port, long bit, long seat) except -1 with gil
