cimport cython


@cython.final
cdef class Descriptor:
    cdef int number
    cdef long long mark

    cpdef bint is_ours(self) noexcept
    cpdef int fileno(self) except -1
    cpdef tuple status(self)
    cpdef keep_across_exec(self)
    cpdef bint try_lock(self, long start, long count, bint shared=*) except -1
    cpdef unlock(self, long start=*, long count=*)
    cpdef long lock_over(self, long start, long count, bint shared=*) except -2
    cdef int control(self, int command, void *request) except -2
    cpdef void close(self) noexcept


cpdef str variable(str name)
cpdef tuple path_status(str path)
cpdef map_file(Descriptor descriptor, size_t size, bint populate=*)
cpdef as_one_step(method, owner)
