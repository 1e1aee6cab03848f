cimport cython

from shmcons.sim.gates.public cimport Public
from shmcons.sim.pickers cimport Picker

cdef str ATOMIC, LOAD, STORE


@cython.final
cdef class GateRunner(Picker):
    cdef object scheduler, base, script, steps
    cdef Picker base_picker
    cdef Public public
    cdef bytearray watched
    cdef list address, gates, shown_kind, shown_runnable, unseen
    cdef dict excuses
    cdef long long[::1] owed
    cdef long owing, last

    @cython.locals(seat=long)
    cdef long choose(self) except -1

    cdef long make_way(self) except -1

    @cython.locals(seat=long)
    cdef long take_script(self) except -1

    @cython.locals(address=long, access=long)
    cdef long place(self, long seat) except -1

    cdef long is_stopped(self, long seat, long address, long access) except -1
    cdef long show(self, long seat, kind) except -1
