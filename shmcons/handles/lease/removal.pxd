# Compiled, so that a finaliser runs no bytecode.
cimport cython

from shmcons.blocks.kernel cimport Descriptor


@cython.locals(descriptor=Descriptor)
cpdef remove_unless_used(block, plan, tokens, even_if_open)

cdef bint _is_used(Descriptor descriptor, plan, bint even_if_open) except -1
cdef bint _is_any_alive(list holders) except -1
cdef _remember_tokens(block, list holders, tokens)
cdef list _last_holders(block, plan)
cdef bint _rename_away(block) except -1
