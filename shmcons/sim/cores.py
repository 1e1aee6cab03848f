# cython: boundscheck=False, wraparound=False, initializedcheck=False
"""Simulates a core and a cache for each process, and so says whose access takes effect next, and when.

A core makes one access at a time. A *hit* takes effect at once, and the core goes on a tick later. A *miss*
joins its cache line's queue, and takes effect when it has been served. Without caches every access is a miss,
and every register has a queue of its own.

All hits take equally long, and so does the service of all misses. So each kind ends in the order in which it
began, and plain queues do the work of a heap. Within a tick, cores ask before misses end.
"""

from array import array
from collections.abc import Callable, Iterable, Sequence
from mmap import ACCESS_COPY, mmap

from shmcons.registers.layout import LINE_WORDS
from shmcons.sim.pickers import Picker
from shmcons.sim.scheduler import EVENT, LOAD, Scheduler
from shmcons.traces.attempts import Attempt, Timing

NOBODY = -1
NEVER = 1 << 62

# A cache line's record: 1 + the last seat in its queue, or 0; how many caches hold it; a bit for each seat.
LAST, HOLDERS, BITS = range(3)


class Timetable:
    """Seats in order of time, each at most once. None may be added with an earlier time than the last."""

    def __init__(self, procs: int) -> None:
        room = 1 << procs.bit_length()
        self.times, self.seats = array("q", [NEVER]) * room, array("q", [0]) * room
        self.first, self.free, self.mask = 0, 0, room - 1

    def add(self, time: int, seat: int) -> None:
        self.times[self.free], self.seats[self.free] = time, seat
        self.free = (self.free + 1) & self.mask

    def next_time(self) -> int:
        return self.times[self.first]

    def pop(self) -> int:
        seat, self.times[self.first] = self.seats[self.first], NEVER
        self.first = (self.first + 1) & self.mask
        return seat


class Cores(Picker):
    def __init__(
        self, scheduler: Scheduler, has_caches: bool, miss_cost: int, spread: int, parallel_reads: bool
    ) -> None:
        Picker.__init__(self, scheduler)
        view, procs = scheduler.view, len(self.kind)
        self.has_caches, self.miss_cost, self.parallel_reads = has_caches, miss_cost, parallel_reads
        self.cache_line_shift = LINE_WORDS.bit_length() - 1 if has_caches else 0
        self.record_size = BITS + (procs + 63) // 64 if has_caches else 1
        cache_lines = 1 + (
            (view.regions[len(view.regions) - 1].stop if view.regions else 0) >> self.cache_line_shift
        )
        # A mapping, since most of a large block is never touched.
        self.records = memoryview(mmap(-1, 8 * cache_lines * self.record_size, access=ACCESS_COPY)).cast("Q")

        self.now = self.misses = self.latest_tick = self.ticks_kept = 0
        self.ticks = array("q", [0])
        self.arrivals = [self.below(spread + 1) for _ in range(procs)]
        self.arriving, self.hitting, self.missing = Timetable(procs), Timetable(procs), Timetable(procs)
        for seat in sorted(scheduler.shuffled_seats(), key=self.arrivals.__getitem__):
            self.arriving.add(self.arrivals[seat], seat)
        self.asks_at_once = NOBODY

        self.address = array("q", view.address)
        self.clock = array("q", self.arrivals)
        """By seat: when its latest access ended."""
        self.behind = array("q", [NOBODY]) * procs
        """By seat: the next in its cache line's queue."""
        self.is_idle = array("q", [0]) * procs
        """By seat: it had no step to make when its time came."""
        self.sleepers: dict[int, dict[int, Callable[[], object]]] = {}
        """By cache line and seat: what to call when the cache line is taken from it."""
        self.cache_lines_of_sleeper: dict[int, set[int]] = {}

    def pick(self) -> int:
        seat, self.asks_at_once = self.asks_at_once, NOBODY
        while seat == NOBODY or not self.ask(seat):
            hit, arrival = self.hitting.next_time(), self.arriving.next_time()
            if self.missing.next_time() < min(hit, arrival):
                return self.end_miss()
            self.now = min(hit, arrival)
            if hit <= arrival:
                seat = self.hitting.pop()
            else:
                seat = self.arriving.pop()
                self.newcomers.append(seat)
        return seat

    def ask(self, seat: int) -> bool:
        """Begin the seat's pending step, and say whether it takes effect at once."""
        if self.kind[seat] is None:
            self.is_idle[seat] = True
            return False
        if self.kind[seat] is EVENT:  # it takes no time
            self.asks_at_once = seat
            return True
        cache_line = self.cache_line_of(self.address[seat])
        if self.is_hit(seat, cache_line, self.kind[seat] is not LOAD):
            self.clock[seat] = self.now + 1
            self.hitting.add(self.now + 1, seat)
            return True
        self.misses += 1
        ahead = self.records[cache_line + LAST] - 1
        self.records[cache_line + LAST], self.behind[seat] = seat + 1, NOBODY
        if ahead == NOBODY:
            self.serve(seat, cache_line)
        else:
            self.behind[ahead] = seat
        return False

    def serve(self, seat: int, cache_line: int) -> None:
        """The cache line's queue from this seat on, up to the first that keeps the cache line busy."""
        while seat != NOBODY:
            self.missing.add(self.now + self.miss_cost, seat)
            if self.keeps_cache_line_busy(seat):
                return
            seat = self.behind[seat]
        self.records[cache_line + LAST] = 0

    def keeps_cache_line_busy(self, seat: int) -> bool:
        return not self.parallel_reads or self.kind[seat] is not LOAD

    def end_miss(self) -> int:
        self.now = self.missing.next_time()
        seat = self.asks_at_once = self.missing.pop()
        self.clock[seat] = self.now
        cache_line = self.cache_line_of(self.address[seat])
        if self.has_caches:
            self.take(seat, cache_line, self.kind[seat] is not LOAD)
        if self.keeps_cache_line_busy(seat):
            self.serve(self.behind[seat], cache_line)
        return seat

    def keep_tick(self, seat: int) -> int:
        """Of the access that the seat is making. A hit ends a tick late, so perhaps after a later miss."""
        if self.ticks_kept == len(self.ticks):
            self.ticks = array("q", bytes(self.ticks)) * 2
        self.ticks[self.ticks_kept] = self.latest_tick = max(self.latest_tick, self.clock[seat])
        self.ticks_kept += 1
        return 0

    def kept_ticks(self) -> Sequence[int]:
        return array("q", bytes(self.ticks)[: 8 * self.ticks_kept])

    def timing(self, attempts: Sequence[Attempt]) -> Timing:
        latencies: list[int | None] = [None] * len(self.arrivals)
        last_return = 0
        for attempt in attempts:
            if attempt.returned:
                seat = attempt.seat
                latencies[seat] = self.clock[seat] - self.arrivals[seat]
                last_return = max(last_return, self.clock[seat])
        return Timing(last_return, latencies, self.misses if self.has_caches else None)

    # The caches

    def cache_line_of(self, address: int) -> int:
        """Where its record begins."""
        return (address >> self.cache_line_shift) * self.record_size

    def is_hit(self, seat: int, cache_line: int, writes: bool) -> bool:
        if not self.has_caches or not self.records[cache_line + BITS + (seat >> 6)] >> (seat & 63) & 1:
            return False
        return not writes or self.records[cache_line + HOLDERS] == 1

    def take(self, seat: int, cache_line: int, writes: bool) -> int:
        if self.sleepers and (writes or self.records[cache_line + HOLDERS] == 1):
            self.rouse(cache_line)
        if writes:
            for word in range(cache_line + HOLDERS, cache_line + self.record_size):
                self.records[word] = 0
        self.records[cache_line + HOLDERS] += 1
        bit = 1
        self.records[cache_line + BITS + (seat >> 6)] |= bit << (seat & 63)
        return 0

    # Waiting. A spin that only hits disturbs nobody, so its process may sleep until it would miss.

    def only_hits(self, seat: int, steps: Sequence[tuple[str, int]]) -> bool:
        return all(
            self.is_hit(seat, self.cache_line_of(address), kind is not LOAD) for kind, address in steps
        )

    def sleep_on(self, seat: int, addresses: Iterable[int], on_loss: Callable[[], object]) -> None:
        self.cache_lines_of_sleeper[seat] = {self.cache_line_of(address) for address in addresses}
        for cache_line in self.cache_lines_of_sleeper[seat]:
            self.sleepers.setdefault(cache_line, {})[seat] = on_loss

    def rouse(self, cache_line: int) -> None:
        for on_loss in list(self.sleepers.get(cache_line, {}).values()):
            on_loss()

    def wake(self, seat: int) -> None:
        for cache_line in self.cache_lines_of_sleeper.pop(seat):
            del self.sleepers[cache_line][seat]
        if self.is_idle[seat]:
            self.is_idle[seat] = False
            self.hitting.add(self.now + 1, seat)
