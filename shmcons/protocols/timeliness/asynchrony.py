"""Measures how late the scheduler made the workers of one run, with a monitor inside each of them.

Times are microseconds going in and seconds coming out. All that the report needs is in shared memory.
"""

from collections.abc import Iterable, Sequence
from functools import cache

from shmcons.arguments import whole
from shmcons.protocols.timeliness.board import crashed, link
from shmcons.protocols.timeliness.graphs import solver
from shmcons.protocols.timeliness.member import Member
from shmcons.protocols.timeliness.memory import Registers
from shmcons.protocols.timeliness.plan import MAX_PROCS, MonitorPlan

__all__ = ["MAX_PROCS", "InlineMonitor", "asynchrony", "period_for", "words_needed"]

_NEVER = 2**62

# A seat's record. The histogram has 16 buckets to each doubling, up to 2**36 microseconds.
_BEGUN, _STEPPED, _DELAY, _LATEST, _WORST, _ACCUSATIONS, _LEADER_CHANGES, _HISTOGRAM = range(8)
_PRECISION = 4
_BUCKETS = (36 - _PRECISION + 1) << _PRECISION


def period_for(procs: int) -> int:
    """Both K and δ: 1 ms, or more where a round of procs² beats would crowd out the work that it measures."""
    return max(1000, 4 * procs * procs)


def words_needed(procs: int) -> int:
    return _record(procs, procs)


class InlineMonitor:
    """One worker's monitor, stepped inline from its first beat on. `delay` is injected on its out-links."""

    def __init__(self, port: Registers, procs: int, seat: int, now: int, delay: int = 0) -> None:
        self._port, self._procs, self._period = port, procs, period_for(procs)
        self._member = Member(port, _plan(procs), seat)
        self._record = _record(procs, seat)
        self._leader: int | None = None
        self._delay = whole("delay", delay)
        for sender in self._member.senders.values():
            sender.delay = self._delay
        self._raise(_DELAY, self._delay)
        self._raise(_WORST, self._delay)
        # A successor is late by however long its seat was silent.
        stepped = port.load(self._record + _STEPPED)
        self._due = stepped + self._period if stepped else now

    def beat(self, now: int) -> None:
        if now >= self._due:
            self._step(now)

    def finish(self, now: int) -> None:
        """From here on this worker is never late."""
        self.beat(now)
        self._due = _NEVER
        self._port.store(self._record + _STEPPED, 0)
        for sender in self._member.senders.values():
            sender.vouch(_NEVER)

    def _step(self, now: int) -> None:
        port = self._port
        if not port.load(self._record + _BEGUN):
            port.store(self._record + _BEGUN, now)
        if port.load(self._record + _STEPPED):
            lateness = now - self._due
            self._raise(_LATEST, lateness)
            self._raise(_WORST, lateness + self._delay)
            self._add(_HISTOGRAM + min(_bucket(lateness), _BUCKETS - 1), 1)
        self._due = now + self._period
        port.store(self._record + _STEPPED, now)

        # The monitor also accuses those who have yet to start, or they might lead. That is not counted.
        late = self._member.step(now)
        begun = (port.load(_record(self._procs, seat) + _BEGUN) for seat in late)
        self._add(_ACCUSATIONS, sum(0 < when < now - 2 * self._period for when in begun))
        leader = self._member.leader(now)
        if leader is not None:
            self._add(_LEADER_CHANGES, int(self._leader not in (None, leader)))
            self._leader = leader

    def _raise(self, field: int, value: int) -> None:
        self._port.store(self._record + field, max(value, self._port.load(self._record + field)))

    def _add(self, field: int, amount: int) -> None:
        self._port.store(self._record + field, amount + self._port.load(self._record + field))


def asynchrony(port: Registers, procs: int, survivors: Iterable[int]) -> dict[str, object]:
    """The report of a run that has ended. docs/guide.md explains each key."""
    records = [
        [port.load(address) for address in range(_record(procs, seat), _record(procs, seat + 1))]
        for seat in range(procs)
    ]
    seats = sorted({whole("a survivor", seat, 0, procs - 1) for seat in survivors})
    period = period_for(procs)
    return {
        "period": period / 1e6,
        "delta": period / 1e6,
        "processes": [
            {
                "seat": seat,
                "samples": sum(record[_HISTOGRAM:]),
                "lateness_p50": _percentile(record, 50),
                "lateness_p99": _percentile(record, 99),
                "lateness_max": _percentile(record, 100),
                "accusations": record[_ACCUSATIONS],
                "leader_changes": record[_LEADER_CHANGES],
            }
            for seat, record in enumerate(records)
        ],
        "accusations": sum(record[_ACCUSATIONS] for record in records),
        "leader_changes": max(record[_LEADER_CHANGES] for record in records),
        "delta_star": _delta_star([records[seat] for seat in seats if records[seat][_BEGUN]], period),
    }


def _delta_star(records: Sequence[Sequence[int]], period: int) -> float | None:
    """The least δ at which some tree over these workers would never have been accused."""
    count = len(records)
    if count < 2:
        return None
    scores = [0] * count * count
    for p, sender in enumerate(records):
        for q, receiver in enumerate(records):
            # A link's largest due - prev - K is the sender's to know, since the receiver may have left. To a
            # receiver that started earlier, the wait for the first beat is one more gap.
            first_wait = sender[_BEGUN] + sender[_DELAY] - receiver[_BEGUN] - period
            scores[link(count, p, q)] = max(sender[_WORST], first_wait)
        scores[crashed(count, p)] = _NEVER
    _, atoms = solver("tree", count)(scores)
    return max(scores[atom] for atom in atoms) / 1e6


def _percentile(record: Sequence[int], percent: int) -> float | None:
    """By nearest rank, rounded up to its bucket's edge: at most 1/16 too high. The maximum is exact."""
    histogram = record[_HISTOGRAM:]
    rank = -(-sum(histogram) * percent // 100)
    for bucket, count in enumerate(histogram):
        rank -= count
        if count and rank <= 0:
            shift = max(0, (bucket >> _PRECISION) - 1)
            return min((bucket - (shift << _PRECISION) + 1 << shift) - 1, record[_LATEST]) / 1e6
    return None


def _bucket(value: int) -> int:
    shift = max(0, value.bit_length() - _PRECISION - 1)
    return (shift << _PRECISION) + (value >> shift)


@cache
def _plan(procs: int) -> MonitorPlan:
    # Short rings, since every page that a worker touches costs it a fault in the middle of the run.
    return MonitorPlan(procs, period_for(procs), period_for(procs), link_slots=8)


def _record(procs: int, seat: int) -> int:
    return _plan(procs).words + seat * (_HISTOGRAM + _BUCKETS)
