# Compiled, since every call of `decide` attaches its block anew.
from shmcons.blocks.kernel cimport Descriptor, map_file, path_status


cdef class Block:
    cdef dict __dict__  # for _descriptor: with no GIL, replacing a C field would free it under a reader
    cdef object _user, _file, __weakref__
    cdef bint _may_have_name
    cdef readonly object path, header, registers
    cdef public object open_mark
    cdef public long users

    cdef bint _reopen_own(self, Descriptor descriptor) except -1
    cdef bint _reopen_by_name(self, Descriptor descriptor) except -1
