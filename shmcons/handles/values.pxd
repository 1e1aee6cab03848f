cimport cython

cdef bytes _BYTES, _TEXT, _INTEGER, _JSON

cpdef bytes encode(value, long max_bytes=*)
cpdef decode(bytes data)

@cython.locals(weight=long)
cdef long _weigh(value, long depth, long limit) except -1
