cimport cython

from shmcons.protocols.values.cell.race cimport VersionRace, load_natural, report_damage
from shmcons.registers.payload cimport load_bytes, store_bytes
from shmcons.registers.port cimport Port

cdef long STALE, ENTERED, INHERITED, UNDECIDED, OVERTAKEN, _TAG, _LENGTH, _BYTES


@cython.final
cdef class CellProtocol:
    cdef readonly long seats, max_bytes, last_version, buffer_words, done, seen, buffers
    cdef readonly VersionRace race

    cpdef tuple get(self, Port port, object before_retry=*)
    cpdef bint compare_and_set(self, Port port, long seat, long version, bytes data) except -1
    @cython.locals(highest=long, seat=long)
    cpdef long latest(self, Port port) except -1
    cpdef long later_than(self, Port port, long version) except -1
    cpdef bytes copy(self, Port port, long stamp)
    cpdef long begin(self, Port port, long seat, long version, bytes data) except -1
    cpdef bint conclude(self, Port port, long seat, long version, long start, long outcome) except -1
    @cython.locals(other=long)
    cdef bint has_won(self, Port port, long seat, long version, long outcome) except -1
    cpdef long version_in(self, Port port, long seat, long version) except -1
    cpdef long length_in(self, Port port, long seat, long version) except -1
    cdef long buffer_of(self, long seat, long version) noexcept
