"""What each load, store and fence does to the table: RC11, with C++20's release sequences.

Coherence and happens-before. A thread may load any message from the one that it has seen on, and may put a
new one anywhere after that, except before one that a read-modify-write has *glued* to its predecessor. A
release leaves the thread's view in the message, and an acquire takes it from there. That much is the
promising semantics (Kang, Hur, Lahav, Vafeiadis and Dreyer, 2017) without its promises.

`seq_cst`. RC11 asks that a relation, psc, have no cycle. So each `seq_cst` event gets a rank, and we keep
every edge of psc pointing upwards. Edges into a new event are lower bounds on its rank:

    column         of a     is the latest rank of
    FENCED         view     a fence that happens before
    PASSED         view     the same, or an access after which its thread went on to another location
    same_location  view     an access to that location that happens before, or a fence before one
    FENCE_BOUND    view     any event that a fence with this view must follow
    ACCESS_BOUND   thread   any event that its next access must follow, wherever that goes
    WRITTEN_AFTER  message  a fence that happens before its store, or any access to an older message
    READ_AFTER     message  the same, or before a load of it
    ACCESS_BOUND   message  the same, or an access to it or to an older message

FENCE_BOUND has every event that happens before, which is a little more than psc asks. That closes no new
cycle: whatever precedes such an event either happens before the fence too, or has an edge straight to it.

Edges into an old event come only from an access that meets an older message than that event has pinned
down. A rank's row has those messages: under `seen` for an access after a fence, and under `written` for a
`seq_cst` access, whose edges reach only stores and the fences that stores happen before.

A new event takes the last rank, since some run has the events in rank order, with one exception. RC11 lets
an event come before one that has caused it, if too little on the way synchronised. So it may also go
anywhere before CAUSE, the latest rank from which any chain of stores and loads leads to it.

Data races. A *record* stands for a thread's latest access of one kind to one location. It is a column, which
is set in the row RECORDS and in each view that the access happens before.
"""

from shmcons.checker.flat.ints import Ints
from shmcons.checker.models.c11.layout import (
    ACCESS_BOUND,
    CAUSE,
    FENCE_BOUND,
    FENCED,
    FIRST_THREAD,
    HAS_ENDED,
    IS_GLUED,
    IS_PLAIN,
    LOCATION,
    NOTHING,
    PASSED,
    READ_AFTER,
    RECORDS,
    WORD,
    WRITES,
    WRITTEN_AFTER,
)
from shmcons.checker.models.c11.table import Table


class Location:
    """A register, and its columns in a view. One that its accesses do not need is 0."""

    def __init__(self, number: int, initial: int, seen: int, written: int, same_location: int) -> None:
        self.number, self.initial = number, initial
        self.seen = seen
        """The latest message whose store, or a load of which, happens before."""
        self.written = written
        """The latest message whose store happens before."""
        self.same_location = same_location
        self.records, self.record_kinds = Ints(), Ints()

    def add_record(self, column: int, kind: int) -> None:
        self.records.push(column)
        self.record_kinds.push(kind)


class Access:
    """A load, a store, a read-modify-write whose success is known, or a fence. Words are numbered."""

    def __init__(self, thread: int, acquires: bool, releases: bool, is_seq_cst: bool) -> None:
        self.thread = thread
        """Its row."""
        self.acquires, self.releases, self.is_seq_cst = acquires, releases, is_seq_cst
        self.loads, self.stored = False, NOTHING
        self.kind = self.record = 0
        """`record` is 0 at a location that has only atomic accesses."""


class Machine:
    def __init__(self, table: Table, has_acquire_fences: bool, has_seq_cst_fences: bool) -> None:
        self.table = table
        self.has_acquire_fences, self.has_seq_cst_fences = has_acquire_fences, has_seq_cst_fences
        self.locations: list[Location] = []
        """They are numbered from 1."""

    def open_history(self, location: Location) -> int:
        """The row of its oldest message. A location that is as it started has none until now."""
        table = self.table
        row = table.history_start(location.number)
        if row == table.height or table.get(row, LOCATION) != location.number:
            table.insert(row)
            table.put(row, LOCATION, location.number)
            table.put(row, WORD, location.initial)
        return row

    def may_access(self, access: Access, location: Location, met: int, after: int) -> bool:
        """Whether a `seq_cst` access to the message `met` may come right after the rank `after`."""
        table, thread = self.table, access.thread
        cause = table.get(thread, CAUSE)
        bound = table.get(thread, ACCESS_BOUND)
        if table.get(thread, LOCATION) != location.number:
            bound = max(bound, table.get(thread, PASSED))
        if access.loads:
            cause = max(cause, table.get(met, CAUSE))
        if access.stored != NOTHING:
            bound = max(bound, table.get(met, ACCESS_BOUND))
        else:
            bound = max(
                bound, table.get(thread, location.same_location), table.get(met, location.same_location)
            )
        return self.may_rank(after, bound, cause) and table.get(after, location.written) <= met

    def may_fence(self, thread: int, after: int) -> bool:
        table = self.table
        bound = max(table.get(thread, FENCE_BOUND), table.get(table.to_acquire(thread), FENCE_BOUND))
        return self.may_rank(after, bound, table.get(thread, CAUSE))

    def may_rank(self, after: int, bound: int, cause: int) -> bool:
        return after + 1 == self.table.first_message or bound <= after < cause

    def find_race(self, access: Access, location: Location, met: int) -> int:
        """The record of an access that conflicts with this one and does not happen before it, or 0."""
        table = self.table
        for index in range(location.records.length):
            record = location.records.at[index]
            if location.record_kinds.at[index] | access.kind == WRITES | IS_PLAIN:
                is_known = table.get(access.thread, record) or (access.acquires and table.get(met, record))
                if table.get(RECORDS, record) and not is_known:
                    return record
        return 0

    def access(self, access: Access, location: Location, met: int, after: int) -> int:
        """Load `met`, or store right after it, or both. `after` is a rank, or 0 if it is not `seq_cst`.

        Gives the row of the message that it has stored, or else loaded.
        """
        table, thread, stores = self.table, access.thread, access.stored != NOTHING
        self.move_on(thread, location.number)
        if access.loads:
            self.load(access, location, met)
        rank = after  # a load pins down no message, so it can share the rank before it
        if stores and after:
            rank, met = self.add_rank(after), met + 1
        if location.same_location:
            table.lift(thread, location.same_location, max(rank, table.get(thread, FENCED)))
        if self.has_seq_cst_fences:
            table.lift(thread, FENCE_BOUND, rank)
        table.lift(thread, CAUSE, rank)
        if access.record:
            self.record(access, location)
        if stores:
            met = self.store(access, location, met)
        if stores and rank:
            table.lift(rank, location.seen, met)
            table.lift(rank, location.written, met)
            self.pin_down(rank)
        self.note_edges_from(table.get(thread, FENCED), met, location.seen, True)
        self.note_edges_from(rank, met, location.written, False)
        table.lift(thread, ACCESS_BOUND, rank)
        self.finish(thread)
        return met

    def load(self, access: Access, location: Location, met: int) -> None:
        table, thread = self.table, access.thread
        table.put(thread, location.seen, met)
        table.lift(thread, CAUSE, table.get(met, CAUSE))
        table.lift(thread, FENCE_BOUND, table.get(met, WRITTEN_AFTER))
        if access.acquires:
            table.join(thread, met)
        elif self.has_acquire_fences and not access.kind & IS_PLAIN:
            table.join(table.to_acquire(thread), met)

    def store(self, access: Access, location: Location, met: int) -> int:
        table, thread, new = self.table, access.thread, met + 1
        table.insert(new)
        table.put(thread, location.seen, new)
        if self.has_seq_cst_fences:
            table.lift(thread, FENCE_BOUND, table.get(met, ACCESS_BOUND))
            if location.written:
                table.put(thread, location.written, new)
        if not access.kind & IS_PLAIN:
            table.join(new, thread if access.releases else table.released(thread))
        if access.loads:  # only a read-modify-write continues a release sequence
            table.join(new, met)
        table.put(new, location.seen, 0)  # whoever loads it has seen it
        table.put(new, LOCATION, location.number)
        table.put(new, WORD, access.stored)
        table.put(new, IS_GLUED, access.loads)
        table.put(new, CAUSE, table.get(thread, CAUSE))
        table.put(new, WRITTEN_AFTER, max(table.get(met, READ_AFTER), table.get(thread, FENCED)))
        table.put(new, READ_AFTER, table.get(new, WRITTEN_AFTER))
        table.put(new, ACCESS_BOUND, table.get(met, ACCESS_BOUND))
        return new

    def fence(self, fence: Access, after: int) -> int:
        """`after` is a rank, or 0 if it is not `seq_cst`."""
        table, thread = self.table, fence.thread
        self.move_on(thread, 0)
        if fence.acquires:
            table.join(thread, table.to_acquire(thread))
        if after:
            rank = self.add_rank(after)
            for location in self.locations:
                table.lift(rank, location.seen, table.get(thread, location.seen))
                if location.written:
                    table.lift(rank, location.written, table.get(thread, location.written))
            table.put(thread, FENCED, rank)
            table.put(thread, PASSED, rank)
            table.put(thread, FENCE_BOUND, rank)
            table.lift(thread, CAUSE, rank)
            self.pin_down(rank)
        self.finish(thread)
        if fence.releases:
            table.join(table.released(thread), thread)
        return 0

    def end(self, thread: int) -> int:
        table = self.table
        table.clear_row(thread)
        table.clear_row(table.to_acquire(thread))
        table.clear_row(table.released(thread))
        table.put(thread, HAS_ENDED, True)
        return 0

    def forget_before(self, location: Location, message: int) -> None:
        """No thread will meet an older message."""
        for thread in range(FIRST_THREAD, FIRST_THREAD + self.table.threads):
            self.table.lift(thread, location.seen, message)

    def move_on(self, thread: int, location: int) -> None:
        """psc has `sb≠loc; hb; sb≠loc`. This is both of its ends."""
        table = self.table
        if not location or location != table.get(thread, LOCATION):
            table.lift(thread, PASSED, table.get(thread, ACCESS_BOUND))
            table.lift(thread, ACCESS_BOUND, table.get(thread, PASSED))
        table.put(thread, LOCATION, location)

    def finish(self, thread: int) -> None:
        table = self.table
        table.lift(thread, ACCESS_BOUND, table.get(thread, FENCED))
        if self.has_acquire_fences:
            table.subtract(table.to_acquire(thread), thread)

    def add_rank(self, after: int) -> int:
        self.table.insert(after + 1)
        self.table.first_message += 1
        self.table.join(after + 1, after)
        return after + 1

    def pin_down(self, rank: int) -> None:
        """What a rank has pinned down binds every later rank, and all that comes after a fence there."""
        table = self.table
        for row in range(FIRST_THREAD, table.height):
            if rank < row < table.first_message or table.get(row, FENCED) >= rank:
                table.join(row, rank)

    def note_edges_from(self, rank: int, message: int, column: int, is_a_fence: bool) -> None:
        """psc leads from `rank` to whatever pins down, in `column`, a later message than this one."""
        table = self.table
        if not rank:
            return
        for row in range(message, table.history_stop(message)):
            table.lift(row, ACCESS_BOUND, rank)
            if is_a_fence:
                table.lift(row, READ_AFTER, rank)
                if row > message:
                    table.lift(row, WRITTEN_AFTER, rank)
        if self.has_seq_cst_fences:
            for row in range(FIRST_THREAD, table.height):
                if table.get(row, column) > message and not table.first_rank <= row < table.first_message:
                    table.lift(row, FENCE_BOUND, rank)

    def record(self, access: Access, location: Location) -> None:
        """It stands in for each access before it that conflicts with no more than it does."""
        table = self.table
        for index in range(location.records.length):
            earlier = location.records.at[index]
            if location.record_kinds.at[index] & ~access.kind == 0 and table.get(access.thread, earlier):
                table.clear_column(earlier)
        table.put(RECORDS, access.record, True)
        table.put(access.thread, access.record, True)
