# Compiled, so that a finaliser runs no bytecode, in which Ctrl-C would be raised and then ignored.
cdef class _Removal:
    cdef object _block, _creator, __weakref__
