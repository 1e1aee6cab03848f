cimport cython

from shmcons.blocks.kernel cimport Descriptor
from shmcons.blocks.seats cimport Claim
from shmcons.handles.cell.native cimport Futex, own_pid
from shmcons.handles.values cimport decode, encode
from shmcons.protocols.values.cell.protocol cimport CellProtocol
from shmcons.registers.port cimport Port

cdef long _CALLS_BETWEEN_TRIES, _LARGE, _PINS, _STAMPS

cdef long _first_pin(long stamp) except -1


cdef class Slot:
    cdef readonly long number, origin
    cdef readonly object block, plan
    cdef readonly Port port
    cdef readonly CellProtocol protocol

    cpdef long version(self) except -1
    cpdef tuple read(self)
    cdef bint is_pinned(self, long seat, long version) except -1
    cdef bint is_large(self, long seat, long version) except -1


@cython.final
cdef class Pin:
    cdef Slot slot
    cdef Descriptor descriptor


@cython.final
cdef class Seat:
    cdef Claim claim
    cdef readonly long number
    cdef long pid


@cython.final
cdef class Store(Slot):
    cdef readonly double timeout
    cdef long max_bytes, keepable, unkept_calls
    cdef bytes default
    cdef Futex wakeup
    cdef bint has_waited
    cdef list kept

    cpdef tuple get(self)
    @cython.locals(seat=Seat, won=bint)
    cpdef bint compare_and_set(self, long version, bytes data) except -1
    @cython.locals(version=long)
    cpdef update(self, function)
    @cython.locals(seat=Seat)
    cdef Seat _kept_seat(self)
    @cython.locals(other=Seat, number=long)
    cdef Seat _spare_reader(self, Seat seat, long version)
