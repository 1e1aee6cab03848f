"""Textbook algorithms, written as a user would write them, each with a broken twin (docs/own-protocol.md)."""

from shmcons.examples.cas import CasConsensus, CasConsensusByLoadAndStore
from shmcons.examples.deque import ChaseLevDeque, ChaseLevDequeWithoutFence
from shmcons.examples.locks import (
    Bakery,
    BakeryWithoutChoosing,
    Dekker,
    DekkerWithoutTurns,
    FastLock,
    FastLockWithoutWaiting,
    Peterson,
    PetersonWithoutFence,
)
from shmcons.examples.monitors import (
    BoundedBuffer,
    BoundedBufferOneCondition,
    BoundedBufferWithIf,
    Philosophers,
    PhilosophersLeftFirst,
    ReadersWriters,
    ReadersWritersEarlyUnlock,
)
from shmcons.examples.objects import (
    MaxRegister,
    MaxRegisterSwitchFirst,
    RingBuffer,
    RingBufferTailFirst,
    Seqlock,
    SeqlockWithoutRecheck,
    Snapshot,
    SnapshotSingleCollect,
)
from shmcons.examples.queue_locks import McsLock, McsLockWithoutWaiting, TicketLock, TicketLockByLoadAndStore
from shmcons.examples.reference_count import ReferenceCount, ReferenceCountRelaxed
from shmcons.examples.renaming import MoirAnderson, MoirAndersonWithoutFences, Splitter, SplitterDoorFirst
from shmcons.examples.stack import TreiberStack, TreiberStackWithoutCount

__all__ = [
    "Bakery",
    "BakeryWithoutChoosing",
    "BoundedBuffer",
    "BoundedBufferOneCondition",
    "BoundedBufferWithIf",
    "CasConsensus",
    "CasConsensusByLoadAndStore",
    "ChaseLevDeque",
    "ChaseLevDequeWithoutFence",
    "Dekker",
    "DekkerWithoutTurns",
    "FastLock",
    "FastLockWithoutWaiting",
    "MaxRegister",
    "MaxRegisterSwitchFirst",
    "McsLock",
    "McsLockWithoutWaiting",
    "MoirAnderson",
    "MoirAndersonWithoutFences",
    "Peterson",
    "PetersonWithoutFence",
    "Philosophers",
    "PhilosophersLeftFirst",
    "ReadersWriters",
    "ReadersWritersEarlyUnlock",
    "ReferenceCount",
    "ReferenceCountRelaxed",
    "RingBuffer",
    "RingBufferTailFirst",
    "Seqlock",
    "SeqlockWithoutRecheck",
    "Snapshot",
    "SnapshotSingleCollect",
    "Splitter",
    "SplitterDoorFirst",
    "TicketLock",
    "TicketLockByLoadAndStore",
    "TreiberStack",
    "TreiberStackWithoutCount",
]

HOLDS_ALGORITHMS = True  # so its lines are shown as an algorithm's (algorithms/places.py)
