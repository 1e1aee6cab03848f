cimport cython

from shmcons.registers.port cimport Port


@cython.locals(length=long, start=long, index=long, word=cython.ulong, octet=cython.ulong)
cpdef store_bytes(Port port, long address, bytes data)

@cython.locals(start=long, index=long, word=cython.ulong)
cpdef bytes load_bytes(Port port, long address, long length)

cdef _check_span(Port port, long address, long length)
