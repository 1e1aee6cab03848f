cimport cython

from shmcons.registers.port cimport Port

cdef long ADDRESS_MASK, ADDRESS_SHIFT, TIME_SHIFT, NEXT_SHIFT, FIRST, LOADS, STORES, HOT_SPOT, PENDING
cdef long LINE_SHIFT, LINE_HOT_SPOT, LINE_PENDING


@cython.locals(entries=Port, index=long, entry=long, following=long)
cpdef scatter(trace, Port steps)

@cython.locals(time=long, step=long, address=long, queue=long, cost=long, following=long, at=long)
cpdef long count(Port steps, Port registers, Port lines)
