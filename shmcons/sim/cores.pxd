cimport cython

from shmcons.sim.pickers cimport Picker

cdef long NOBODY, NEVER, LAST, HOLDERS, BITS
cdef str EVENT, LOAD


@cython.final
cdef class Timetable:
    cdef long[::1] times, seats
    cdef long first, free, mask

    cdef inline void add(self, long time, long seat) noexcept
    cdef inline long next_time(self) noexcept
    cdef inline long pop(self) noexcept


@cython.final
cdef class Cores(Picker):
    cdef bint has_caches, parallel_reads
    cdef long miss_cost, cache_line_shift, record_size, now, misses, asks_at_once, latest_tick, ticks_kept
    cdef unsigned long[::1] records
    cdef long[::1] address, clock, behind, is_idle, ticks
    cdef list arrivals
    cdef Timetable arriving, hitting, missing
    cdef dict sleepers, cache_lines_of_sleeper

    @cython.locals(ahead=long)
    cdef inline bint ask(self, long seat) noexcept

    cdef inline void serve(self, long seat, long cache_line) noexcept
    cdef inline bint keeps_cache_line_busy(self, long seat) noexcept
    cdef inline long end_miss(self) except -1
    cdef inline long cache_line_of(self, long address) noexcept
    cdef inline bint is_hit(self, long seat, long cache_line, bint writes) noexcept

    @cython.locals(bit=cython.ulong, word=long)
    cdef inline int take(self, long seat, long cache_line, bint writes) except -1

    @cython.locals(seat=long)
    cpdef timing(self, attempts)

    cdef int keep_tick(self, long seat) except -1
    cdef rouse(self, long cache_line)
