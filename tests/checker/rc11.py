"""RC11 by its axioms (Lahav, Vafeiadis, Kang, Hur and Dreyer, 2017), with C++20's release sequences.

It lists every candidate execution of straight-line threads, and keeps the consistent ones. A relation is a
list of bit masks.
"""

from itertools import permutations, product
from typing import NamedTuple

ACQUIRING, RELEASING = ("acquire", "acq_rel", "seq_cst"), ("release", "acq_rel", "seq_cst")
READS, WRITES = ("load", "swap", "cas"), ("store", "swap", "cas")
DATA_RACE = "data race"


class Instruction(NamedTuple):
    kind: str
    """load, store, fence, swap, or cas, which swaps only if it finds 0."""
    address: int | None
    word: int
    order: str
    failure: str | None = None


def outcomes(threads, words):
    """Each (what every thread has read, the final words), or DATA_RACE if some execution has one."""
    found = set()
    events = [Instruction("store", address, 0, "relaxed") for address in range(words)]
    events += [instruction for thread in threads for instruction in thread]
    seats = [None] * words + [seat for seat, thread in enumerate(threads) for _ in thread]
    may_race = any(event.order == "plain" for event in events)
    reads = [index for index, event in enumerate(events) if event.kind in READS]
    writes = [
        [index for index, event in enumerate(events) if event.kind in WRITES and event.address == address]
        for address in range(words)
    ]
    for chosen in product(
        *([each for each in writes[events[read].address] if each != read] for read in reads)
    ):
        source = dict(zip(reads, chosen, strict=True))
        failed = {read for read in reads if events[read].kind == "cas" and events[source[read]].word != 0}
        if failed & set(chosen):
            continue
        run = [
            event._replace(kind="load", order=event.failure) if index in failed else event
            for index, event in enumerate(events)
        ]
        loaded = tuple(
            tuple(events[source[read]].word for read in reads if seats[read] == seat)
            for seat in range(len(threads))
        )
        for tails in product(*(permutations(set(each[1:]) - failed) for each in writes)):
            orders = [(address, *tail) for address, tail in enumerate(tails)]
            outcome = loaded, tuple(events[order[-1]].word for order in orders)
            if (may_race or outcome not in found) and (hb := happens_before(run, seats, source, orders)):
                if has_a_race(run, seats, hb):
                    return DATA_RACE
                found.add(outcome)
    return found


def happens_before(events, seats, source, orders):
    """None if the execution is not consistent."""

    def relation(holds):
        return [sum(1 << b for b in range(len(events)) if holds(a, b)) for a in range(len(events))]

    def only(holds):
        return [1 << a if holds(a) else 0 for a in range(len(events))]

    place = {write: index for order in orders for index, write in enumerate(order)}
    if any(place[read] != place[write] + 1 for read, write in source.items() if read in place):
        return None  # atomicity
    kind, address, _, order, _ = zip(*events, strict=True)
    sb = relation(lambda a, b: a < b and seats[a] == seats[b] is not None)
    rf = relation(lambda a, b: source.get(b) == a)
    loc = relation(lambda a, b: address[a] == address[b] is not None)
    mo = both(loc, relation(lambda a, b: a in place and b in place and place[a] < place[b]))
    rb = relation(lambda a, b: a in source and a != b and mo[source[a]] >> b & 1)
    eco = closure(union(rf, mo, rb))
    if not is_irreflexive(then(sb, eco)):  # only for speed: coherence, below, says so too
        return None

    same, fences = only(lambda a: True), only(lambda a: kind[a] == "fence")
    stores, atomics = only(place.__contains__), only(lambda a: order[a] != "plain")
    rs = then(stores, atomics, union(same, closure(then(rf, stores))))
    releases, acquires = only(lambda a: order[a] in RELEASING), only(lambda a: order[a] in ACQUIRING)
    sw = then(
        releases, union(same, then(fences, sb)), rs, rf, atomics, union(same, then(sb, fences)), acquires
    )
    hb = closure(union(sb, sw))

    sc = only(lambda a: order[a] == "seq_cst")
    sc_fences, sb_elsewhere = then(sc, fences), both(sb, [~row for row in loc])
    scb = union(sb, then(sb_elsewhere, hb, sb_elsewhere), both(hb, loc), mo, rb)
    psc = union(
        then(union(sc, then(sc_fences, hb)), scb, union(sc, then(hb, sc_fences))),
        then(sc_fences, union(hb, then(hb, eco, hb)), sc_fences),
    )
    axioms = then(hb, union(same, eco)), closure(psc), closure(union(sb, rf))
    return hb if all(map(is_irreflexive, axioms)) else None


def has_a_race(events, seats, hb):
    return any(
        first.address == second.address
        and None not in (seats[a], seats[b])
        and "plain" in (first.order, second.order)
        and (first.kind in WRITES or second.kind in WRITES)
        and not (hb[a] >> b & 1 or hb[b] >> a & 1)
        for a, first in enumerate(events)
        for b, second in enumerate(events[:a])
    )


def both(first, second):
    return [a & b for a, b in zip(first, second, strict=True)]


def union(first, *others):
    return first if not others else [a | b for a, b in zip(first, union(*others), strict=True)]


def then(first, *others):
    if not others:
        return first
    rest, composed = then(*others), []
    for row in first:
        composed.append(0)
        while row:
            middle = row.bit_length() - 1
            composed[-1] |= rest[middle]
            row ^= 1 << middle
    return composed


def closure(relation):
    while (wider := union(relation, then(relation, relation))) != relation:
        relation = wider
    return relation


def is_irreflexive(relation):
    return not any(row >> index & 1 for index, row in enumerate(relation))
