cimport cython

from shmcons.blocks.kernel cimport Descriptor, as_one_step, map_file
from shmcons.registers.port cimport Port

cdef set _claims


cdef class Claim:
    cdef readonly Port port
    cdef Port _newest
    cdef bint _seated
    cdef Descriptor _descriptor
    cdef object _block, _pin, _pid, __weakref__

    cdef bint _lock(self, long start, long count) except -1
    cpdef release(self)
    @cython.locals(newest=Port)
    cdef _revoke(self, str reason)
    cpdef _let_go(self, str reason)
