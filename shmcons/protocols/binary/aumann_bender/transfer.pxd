from shmcons.protocols.binary.aumann_bender.procedure cimport Procedure
from shmcons.registers.port cimport Port


cdef class Transfer(Procedure):
    cdef readonly long coins, outputs, width, cells, start

    cdef long work(self, Port port, long phase, long memo, long seat) except -1 nogil
