"""RC11 by its axioms (Lahav, Vafeiadis, Kang, Hur and Dreyer, 2017), with no shortcut.

It lists every candidate execution of straight-line threads, and keeps the consistent ones. An instruction is
(kind, address, word, order). "cas" swaps only if it finds 0. A relation is a list of bit masks.
"""

from itertools import permutations, product

ACQUIRING, RELEASING = ("acquire", "acq_rel", "fence"), ("release", "acq_rel", "fence")
READS, WRITES = ("load", "swap", "cas"), ("store", "swap", "cas")


def outcomes(threads, words):
    """Each (what every thread has read, the final words)."""
    found = set()
    events = [(None, "store", address, 0, "relaxed") for address in range(words)]
    events += [(seat, *instruction) for seat, thread in enumerate(threads) for instruction in thread]
    reads = [index for index, event in enumerate(events) if event[1] in READS]
    writes = [
        [index for index, event in enumerate(events) if event[1] in WRITES and event[2] == address]
        for address in range(words)
    ]
    for chosen in product(*([each for each in writes[events[read][2]] if each != read] for read in reads)):
        source = dict(zip(reads, chosen, strict=True))
        failed = {read for read in reads if events[read][1] == "cas" and events[source[read]][3] != 0}
        if failed & set(chosen):
            continue
        loaded = tuple(
            tuple(events[source[read]][3] for read in reads if events[read][0] == seat)
            for seat in range(len(threads))
        )
        for tails in product(*(permutations(set(each[1:]) - failed) for each in writes)):
            orders = [(address, *tail) for address, tail in enumerate(tails)]
            outcome = loaded, tuple(events[order[-1]][3] for order in orders)
            if outcome not in found and is_consistent(events, source, orders):
                found.add(outcome)
    return found


def is_consistent(events, source, orders):
    def relation(holds):
        return [sum(1 << b for b in range(len(events)) if holds(a, b)) for a in range(len(events))]

    def only(holds):
        return [1 << a if holds(a) else 0 for a in range(len(events))]

    place = {write: index for order in orders for index, write in enumerate(order)}
    if any(place[read] != place[write] + 1 for read, write in source.items() if read in place):
        return False  # atomicity
    seat, kind, address, _, order = zip(*events, strict=True)
    sb = relation(lambda a, b: a < b and seat[a] == seat[b] is not None)
    rf = relation(lambda a, b: source.get(b) == a)
    mo = relation(lambda a, b: a in place and b in place and address[a] == address[b] and place[a] < place[b])
    rb = relation(lambda a, b: a in source and a != b and mo[source[a]] >> b & 1)
    same, fences, stores = only(lambda a: True), only(lambda a: kind[a] == "fence"), only(place.__contains__)
    at_one_address = relation(lambda a, b: sb[a] >> b & 1 and address[a] == address[b])

    rs = then(stores, union(same, at_one_address), stores, union(same, closure(then(rf, stores))))
    releases = only(lambda a: order[a] in RELEASING)
    acquires = only(lambda a: order[a] in ACQUIRING)
    sw = then(releases, union(same, then(fences, sb)), rs, rf, union(same, then(sb, fences)), acquires)
    hb, eco = closure(union(sb, sw)), closure(union(rf, mo, rb))
    psc = then(fences, union(hb, then(hb, eco, hb)), fences)
    return all(map(is_irreflexive, [then(hb, union(same, eco)), closure(psc), closure(union(sb, rf))]))


def union(first, *others):
    return first if not others else [a | b for a, b in zip(first, union(*others), strict=True)]


def then(first, *others):
    if not others:
        return first
    rest, composed = then(*others), []
    for row in first:
        composed.append(0)
        for middle, onward in enumerate(rest):
            if row >> middle & 1:
                composed[-1] |= onward
    return composed


def closure(relation):
    while (wider := union(relation, then(relation, relation))) != relation:
        relation = wider
    return relation


def is_irreflexive(relation):
    return not any(row >> index & 1 for index, row in enumerate(relation))
