cimport cython

from shmcons.protocols.binary.adopt_commit cimport AdoptCommit
from shmcons.protocols.binary.gossip.addresses cimport Addresses
from shmcons.protocols.binary.gossip.leaf cimport Leaf
from shmcons.registers.port cimport Port

cdef long CANDIDATE, COMMITS, COUNT, EMPTY, HEARD, LEAD, ZERO


@cython.final
cdef class QuorumTree:
    cdef readonly long tiers, arity, quorum, writes, values, committed, leaves, leaf_words
    cdef long[8] copies  # MAX_TIERS
    cdef Addresses addresses
    cdef Leaf leaf
    cdef AdoptCommit leaf_of_a_bit

    @cython.locals(tally=long, first=long)
    cpdef long verdict(self, Port port, long tier, long node, long value) except -1 nogil

    @cython.locals(child=long)
    cpdef long look(self, Port port, long tier, long first, long tally) except -1 nogil

    @cython.locals(child=long)
    cpdef long help(self, Port port, long tier, long first, long tally, long value) except -1 nogil

    cdef long is_verdict(self, long word) noexcept nogil

    @cython.locals(one=long, value=long)
    cdef long count(self, long tally, long child, long verdict) noexcept nogil

    cpdef long is_short(self, long tally) noexcept nogil

    @cython.locals(unanimous=long)
    cpdef long judge(self, long tally) noexcept nogil
