cdef bytes _BYTES, _TEXT, _INTEGER, _JSON

cpdef bytes encode(value)
cpdef decode(bytes data)
cdef _check(value, long depth)
