cimport cython

from shmcons.blocks.kernel cimport Descriptor, map_file
from shmcons.registers.port cimport Port

cdef set _claims


cdef class Claim:
    cdef readonly Port port
    cdef bint _seated
    cdef Descriptor _descriptor
    cdef object _block, _pin, _pid, __weakref__

    cdef bint _lock(self, bytes request) except -1
    cpdef release(self)
    cpdef _let_go(self, str reason)


cdef bytes _request(kind, long seat, long count)
