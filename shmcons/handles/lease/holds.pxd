cimport cython

from shmcons.blocks.kernel cimport as_one_step
from shmcons.handles.cell.native cimport own_pid
from shmcons.handles.lease.term cimport TermState

cdef set _unreleased

cdef _current_task()
cpdef current_caller()


@cython.final
cdef class Caller:
    cdef readonly object place
    cdef readonly dict terms


@cython.final
@cython.no_gc_clear  # __dealloc__ needs the target
cdef class Exit:
    cdef object _target, _caller
    cdef long _earlier_entries
    cdef bint _is_async


cdef class ExitMethod:
    cdef bint _is_async


@cython.final
cdef class Term:
    cdef readonly TermState _state
    cdef object _spec, _name, _slot, _pid, _token, _within, __weakref__
    cdef long _entered

    cpdef release(self)


@cython.final
cdef class WithBlock:
    cdef readonly object term
    cdef readonly set terms


cdef class HeldInWith:
    pass
