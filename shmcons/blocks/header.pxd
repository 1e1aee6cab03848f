# Compiled, since every call of `decide` reads its header anew.
cimport cython

cdef long _FIXED, _CACHE_LINE


@cython.locals(data=bytes, name_bytes=long, settings_bytes=long, length=long)
cpdef read_header(descriptor, size, path)

cdef long _round_up(long length) noexcept
