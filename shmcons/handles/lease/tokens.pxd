cimport cython

from shmcons.blocks.kernel cimport path_status
from shmcons.handles.cell.native cimport own_pid
from shmcons.registers.port cimport Port

cdef long _KEEPABLE, _SEATS, _NEXT_SWEEP, _HAS_LINKS, _WORDS


@cython.final
cdef class Tokens:
    cdef readonly object folder, _block
    cdef long _pid
    cdef Port _port
    cdef list _kept

    cdef _raise_high_water(self, token)
    @cython.locals(seat=long, highest=long)
    cdef long _high_water(self) except -1
