cimport cython

cdef set _tenures


@cython.final
cdef class Tenure:
    cdef readonly object slot, bell, owner, claim, port
    cdef public object pulse, seat, presence, version, token, wakes
    cdef public bint is_shared
    cdef object pid
    cdef bint ended
    cdef readonly long entries

    cpdef end(self)


@cython.final
@cython.no_gc_clear  # __dealloc__ needs the tenure
cdef class Exit:
    cdef Tenure _tenure
    cdef long _earlier_entries


cdef class ExitMethod:
    pass


@cython.final
cdef class Term:
    cdef readonly Tenure _tenure
    cdef object __weakref__
