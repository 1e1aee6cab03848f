cimport cython

from shmcons.protocols.binary.adopt_commit cimport AdoptCommit
from shmcons.registers.port cimport Port

cdef long BYTE, COMMITS, COMMITTED, EMPTY, HEARD, ONES, ZERO


@cython.final
cdef class QuorumTree:
    cdef readonly long tiers, arity, quorum, writes, leaves
    cdef long[8] copies, starts  # MAX_TIERS
    cdef AdoptCommit leaf

    @cython.locals(tally=long)
    cpdef long verdict(self, Port port, long tier, long node, long bit) except -1 nogil

    @cython.locals(child=long)
    cpdef long look(self, Port port, long tier, long first, long tally) except -1 nogil

    @cython.locals(child=long, skips=long)
    cpdef long help(self, Port port, long tier, long first, long tally, long bit) except -1 nogil

    @cython.locals(one=long)
    cdef long count(self, long tally, long child, long verdict) noexcept nogil

    cpdef long is_short(self, long tally) noexcept nogil

    @cython.locals(unanimous=long)
    cpdef long judge(self, long tally) noexcept nogil
