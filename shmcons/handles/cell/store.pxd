cimport cython

from shmcons.blocks.seats cimport Claim
from shmcons.handles.cell.native cimport Bell, own_pid
from shmcons.handles.values cimport decode, encode
from shmcons.protocols.values.cell.protocol cimport CellProtocol
from shmcons.registers.port cimport Port

cdef long _CALLS_BETWEEN_TRIES


cdef class View:
    cdef readonly object block, plan
    cdef readonly Port port
    cdef readonly CellProtocol protocol

    cpdef long version(self) except -1


@cython.final
cdef class Seat:
    cdef Claim claim
    cdef readonly long number
    cdef long pid


@cython.final
cdef class Store(View):
    cdef readonly double timeout
    cdef long max_bytes, keepable, unkept_calls
    cdef bytes default
    cdef Bell bell
    cdef list kept

    cpdef tuple get(self)
    @cython.locals(seat=Seat, won=bint)
    cpdef bint compare_and_set(self, long version, bytes data) except -1
    @cython.locals(version=long)
    cpdef update(self, function)
    @cython.locals(seat=Seat)
    cdef Seat _kept_seat(self)
