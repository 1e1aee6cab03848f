"""Litmus tests of the real memory, through the port that the protocols use.

Each side runs in its own process. They spin, which no protocol may, because a reordering shows only when
both are within a few dozen nanoseconds of each other.
"""

from shmcons.registers.port import Port

SPACING = 16  # words: the shared registers lie on separate cache lines, and so do their prefetched pairs
ARRIVED, FLAG, DATA, PATTERN, DONE = 0, 2 * SPACING, 4 * SPACING, 5 * SPACING, 6 * SPACING
COUNTS, RESULTS = 7 * SPACING, 8 * SPACING  # for the parent to read
PATTERN_A, PATTERN_B = 0x5555555555555555, 0x2AAAAAAAAAAAAAAA  # they differ in every byte


def buffer_stores(port: Port, side: int, rounds: int, deadline: int) -> None:
    """Store our flag and load the other's, fenced in even rounds. A result is 2 for the old value, else 1."""
    flag, others_flag = FLAG + side * SPACING, FLAG + (1 - side) * SPACING
    results = RESULTS + side * rounds - 1
    for round in range(1, rounds + 1):
        if not meet(port, side, round, deadline):
            return
        for _ in range(port.below(64)):  # sweeps the skew with which the two leave the barrier
            port.load(DONE)
        port.store(flag, round)
        if round & 1 == 0:
            port.fence()
        stale = port.load(others_flag) < round
        port.store(results + round, 1 + stale)


def meet(port: Port, side: int, round: int, deadline: int) -> int:
    port.store(ARRIVED + side * SPACING, round)
    spins = 0
    while port.load(ARRIVED + (1 - side) * SPACING) < round:
        spins += 1
        if spins & 1023 == 0 and port.nanoseconds() > deadline:
            return False
    return round & 1023 != 0 or port.nanoseconds() < deadline


def send_messages(port: Port, deadline: int) -> None:
    message = 0
    while not port.load(DONE) and (message & 1023 or port.nanoseconds() < deadline):
        message += 1
        port.store(DATA, message)
        port.store(FLAG, message)
        port.store(PATTERN, PATTERN_A if message & 1 else PATTERN_B)


def receive_messages(port: Port, wanted: int, deadline: int) -> None:
    """Leave at COUNTS the new messages seen, the flags that came before their data, and the torn words."""
    looks = latest = seen = early = torn = 0
    while seen < wanted and (looks & 1023 or port.nanoseconds() < deadline):
        looks += 1
        flag = port.load(FLAG)
        early += port.load(DATA) < flag
        torn += port.load(PATTERN) not in (0, PATTERN_A, PATTERN_B)
        seen += flag != latest
        latest = flag
    port.store(COUNTS, seen)
    port.store(COUNTS + 1, early)
    port.store(COUNTS + 2, torn)
    port.store(DONE, 1)
