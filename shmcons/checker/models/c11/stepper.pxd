cimport cython

from shmcons.checker.flat.interning cimport Rows
from shmcons.checker.flat.ints cimport Ints
from shmcons.checker.models.c11.garbage_collection cimport Collector
from shmcons.checker.models.c11.machine cimport Access, Location, Machine
from shmcons.checker.models.c11.table cimport Table

cdef long WORD, IS_GLUED, NOTHING, WRITES, IS_PLAIN


@cython.final
cdef class Instruction:
    cdef long thread
    cdef Location location
    cdef object given, is_too_many


@cython.final
cdef class Stepper:
    cdef Collector collector
    cdef Machine machine
    cdef Table table
    cdef long repeats
    cdef bint keeps_only_the_latest
    cdef readonly list instructions
    cdef readonly long cut_off
    cdef list states
    cdef dict numbers
    cdef Rows observations
    cdef Ints draft, choices

    @cython.locals(instruction=Instruction, packed=bytes)
    cpdef list step(self, long state, long number)

    cpdef long latest_word(self, long state, Location location) except -1
    cdef list fence(self, Access fence, bytes packed)
    cdef int list_choices(self, Instruction instruction, Location location) except -1
    cdef Access given(self, Instruction instruction, long met)

    @cython.locals(may_repeat=bint)
    cdef long access(self, Instruction instruction, Location location, long met, long after) except -2

    cdef bytes bounded(self, bytes packed, Instruction instruction, Location location, long word)

    @cython.locals(count=long)
    cdef long count(self, Location location, long word) except -1

    @cython.locals(number=long)
    cdef long number(self, bytes packed) except -1
