"""Straight-line threads for the tests of C11: written out, drawn at random, and run."""

from checker import rc11
from checker.rc11 import Instruction

import shmcons

ORDERS = {
    "na": "plain",
    "": "relaxed",
    "acq": "acquire",
    "rel": "release",
    "both": "acq_rel",
    "sc": "seq_cst",
}
_KINDS = {"": "load", "=": "store", "~": "swap", "?": "cas"}


def parse(text):
    """Such as 'x=1.rel fence y.acq x~2 y?3.sc.acq': store, fence, load, swap, and swap if 0 or else load."""
    thread = []
    for operation in text.split():
        access, order, failure = [*operation.split("."), "", ""][:3]
        if access == "fence":
            thread.append(Instruction("fence", None, 0, ORDERS[order or "sc"]))
        else:
            kind, address, word = _KINDS[access[1:2]], "xyz".index(access[0]), int(access[2:] or 0)
            thread.append(Instruction(kind, address, word, ORDERS[order], ORDERS[failure]))
    return thread


def as_program(thread):
    def program(port):
        loaded = []
        for kind, address, word, order, failure in thread:
            if kind == "fence":
                port.fence(order)
            elif kind == "store":
                port.store(address, word, order=order)
            elif kind == "spin":
                while not (found := port.load(address, order=order)):
                    if word:
                        port.fence()
                loaded.append(found)
            elif kind == "load":
                loaded.append(port.load(address, order=order))
            elif kind == "swap":
                loaded.append(port.swap(address, word, order=order))
            else:
                loaded.append(port.compare_and_swap(address, 0, word, order=order, failure=failure))
        return tuple(loaded)

    return program


def outcomes(threads, memory="c11", words=3):
    """As rc11.outcomes gives them."""
    found = shmcons.explore(map(as_program, threads), words, memory)
    if found.race:
        return rc11.DATA_RACE
    assert (found.complete, found.cut_off) == (True, 0)
    return found.outcomes


def draw_threads(random):
    """Words repeat, since the search merges stores that are alike."""
    lengths = random.choice([(3, 3), (4, 3), (4, 4), (3, 2, 2), (3, 3, 2), (2, 2, 2, 1)])
    return [parse(" ".join(_draw_step(random, random.choice("xy")) for _ in range(n))) for n in lengths]


def draw_cycle(random, most_threads=3):
    """A ring of threads, each of which ends with an access that conflicts with the next one's first.

    Memory models differ only on such rings (Shasha and Snir, 1988), and few random programs have one.
    """
    count = random.randint(2, most_threads)
    registers = random.choice(["xyz", "xyz", "xxy", "xyy"] if count == 3 else ["xyzx", "xxyy", "xyyz"])[
        :count
    ]
    registers = "xy" if count == 2 else registers
    links = [random.choice([("=", ""), ("=", ""), ("", "="), ("=", "=")]) for _ in range(count)]
    threads, has_plain = [], random.random() < 0.15
    for index in range(count):
        first, last = registers[index - 1], registers[index]
        steps = [_draw_step(random, first, links[index - 1][1])]
        if random.random() < 0.5:
            steps.append(_draw_step(random, random.choice([first, last]), random.choice(["fence", None])))
        if first != last or links[index - 1][1] != links[index][0]:
            steps.append(_draw_step(random, last, links[index][0]))
        if has_plain and random.random() < 0.7:
            steps.insert(random.choice([0, len(steps)]), random.choice(["z.na", "z=1.na"]))
        threads.append(parse(" ".join(steps)))
    return threads


def _draw_step(random, register, kind=None):
    if kind is None:
        kind = random.choices(["", "=", "~", "?", "fence"], [5, 5, 1, 1, 3])[0]
    elif kind != "fence" and random.random() < 0.15:
        kind = random.choice("~?")
    if kind == "fence":
        return f"fence.{random.choice(['sc', 'sc', 'sc', 'acq', 'rel', 'both'])}"
    loading, storing = (random.choice(["", weak, "sc", "sc"]) for weak in ("acq", "rel"))
    if not kind:
        return f"{register}.{loading}"
    order = storing if kind == "=" else random.choice([loading, storing, "both"])
    return f"{register}{kind}{random.choice([0, 1, 1, 2, 2])}.{order}.{loading}"
