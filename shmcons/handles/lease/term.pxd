cimport cython

cdef set _tenures


@cython.final
cdef class Tenure:
    cdef readonly object view, owner, seat_claim, presence_claim
    cdef public object pulse, seat, presence, version, token
    cdef object pid
    cdef bint ended

    cpdef end(self)


@cython.final
cdef class Term:
    cdef Tenure _tenure
    cdef object __weakref__
