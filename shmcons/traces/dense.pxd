cimport cython

from shmcons.registers.port cimport Port

cdef long ADDRESS_MASK, ADDRESS_SHIFT, TIME_SHIFT, LOADS, STORES, HOT_SPOT, PENDING
cdef long LINE_SHIFT, LINE_HOT_SPOT, LINE_PENDING


@cython.locals(entries=Port, index=long, entry=long, time=long, following=long)
cpdef long scatter(trace, Port steps) except? -1

@cython.locals(time=long, step=long, address=long, queue=long, cost=long, arrived=long, following=long, at=long)
cpdef long count(Port steps, Port arrivals, Port registers, Port cache_lines) except -1

@cython.locals(at=long)
cdef int join_queue(long address, Port registers, Port cache_lines) except -1
