cimport cython

from shmcons.registers.port cimport Port

cdef long SPACING, ARRIVED, FLAG, DATA, PATTERN, DONE, PATTERN_A, PATTERN_B

@cython.locals(flag=long, others_flag=long, results=long, round=long, _=long, stale=long)
cpdef buffer_stores(Port port, long side, long rounds, long deadline)

@cython.locals(spins=long)
cdef int meet(Port port, long side, long round, long deadline) except -1

@cython.locals(message=long)
cpdef send_messages(Port port, long deadline)

@cython.locals(looks=long, latest=long, seen=long, early=long, torn=long, flag=long)
cpdef receive_messages(Port port, long wanted, long deadline)
