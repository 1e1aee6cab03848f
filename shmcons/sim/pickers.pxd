cimport cython


cdef class Picker:
    cdef list runnable, kind, newcomers
    cdef object random
    cdef bint sees_addresses

    cpdef long pick(self) except -1
    cpdef wake(self, long seat)
    cdef long below(self, long bound) except -1


cdef class InTurn(Picker):
    cdef list round
    cdef long next


cdef class AtRandom(Picker):
    pass


cdef class OneByOne(Picker):
    cdef long current, latest


cdef class LastWoken(Picker):
    cdef list stack


cdef class InSlices(Picker):
    cdef long current, steps_left


cdef class ByPriority(Picker):
    cdef list ranking, change_points
    cdef long top, steps, next_change
