from shmcons.protocols.binary.gossip.quorum_tree cimport QuorumTree
from shmcons.protocols.binary.gossip.rumours cimport Rumours
from shmcons.registers.port cimport Port, Proposer


cdef class Gossip(Proposer):
    cdef long rounds
    cdef Rumours rumours
    cdef QuorumTree tree
    cdef Proposer race

    cdef long decide(self, Port port, long value, long seat) except -1 nogil
