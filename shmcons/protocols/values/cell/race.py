"""Aspnes and Herlihy's race among seat numbers, run again for each version of a cell in the same registers.

A register with many writers cannot be reused, since a frozen process may store into it at any later time.
These have one writer each, and a word names its version. To the race for a version, a word of an earlier
one has not started, and a word of a later one says that the race is over.

Each racer backs a candidate. A leader, one in the highest round, decides once all who do not firmly back its
candidate are two rounds behind: each of those must read the leaders before it can draw level. When the
leaders differ, a racer first wavers, and then follows the leader with the highest random priority.
A turn keeps nothing outside RACE[seat], so a successor just carries on.
"""

from shmcons.errors import IncompleteError
from shmcons.protocols.values.cell.results import OVERTAKEN, UNDECIDED
from shmcons.registers.damage import damaged
from shmcons.registers.layout import Layout
from shmcons.registers.port import Port


class VersionRace:
    def __init__(self, seats: int, layout: Layout, rounds: int, priorities: int, narrowest: int) -> None:
        self.seats, self.rounds, self.priorities = seats, rounds, priorities
        self.narrowest = min(narrowest, seats)
        self.round_span = 2 * seats
        self.version_span = rounds * self.round_span
        doublings = ((seats - 1) // self.narrowest).bit_length()
        self.wider = layout.add("WIDER", doublings, stage="race").start
        # version * version_span + round * round_span + 2 * candidate + (1 if wavering)
        self.words = layout.add("RACE", seats, stage="race").start
        self.priority = layout.add("PRIORITY", seats, stage="race").start

    def width(self, port: Port) -> int:
        """How many seats a scan must read. The others have stored nothing yet."""
        width, flag = self.narrowest, self.wider
        while width < self.seats and port.load(flag) != 0:
            width, flag = 2 * width, flag + 1
        return min(width, self.seats)

    def widen(self, port: Port, seat: int) -> int:
        """Bring the seat within every scan. All store the same word, so a late store does no harm."""
        width, flag = self.narrowest, self.wider
        while width <= seat:
            if port.load(flag) == 0:
                port.store(flag, 1)
            width, flag = 2 * width, flag + 1
        return 0

    def entered(self, port: Port, seat: int) -> int:
        """The last version that this seat raced for."""
        return load_natural(port, self.words + seat) // self.version_span

    def enter(self, port: Port, seat: int, version: int) -> int:
        return self.publish(port, seat, version, 1, 2 * seat)

    def turn(self, port: Port, seat: int, version: int) -> int:
        """The winning seat, OVERTAKEN if some seat has gone on to a later version, or UNDECIDED."""
        origin = version * self.version_span
        mine = load_natural(port, self.words + seat) - origin
        if not self.round_span <= mine < self.version_span:
            report_damage()
        round, stance = mine // self.round_span, mine % self.round_span
        top, leaders_stance, split = round, stance, False
        contested = round == 1  # by any seat that has not started, within the scan or beyond it
        width = self.width(port)
        for other in range(width):
            if other == seat:
                continue
            theirs = load_natural(port, self.words + other) - origin
            if theirs < 0:
                continue
            if theirs >= self.version_span:
                return OVERTAKEN
            their_round, their_stance = theirs // self.round_span, theirs % self.round_span
            if their_stance != stance and their_round > round - 2:
                contested = True
            if their_round > top:
                top, leaders_stance, split = their_round, their_stance, False
            elif their_round == top and their_stance != leaders_stance:
                split = True
        wavering = stance % 2 == 1
        if top == round and not contested and not wavering:
            return stance // 2
        if not split and leaders_stance % 2 == 0:
            self.advance(port, seat, version, round, leaders_stance // 2)
        elif not wavering:
            self.publish(port, seat, version, round, stance + 1)  # warn the others before switching
        else:
            self.advance(port, seat, version, round, self.favourite(port, origin, top, width, stance // 2))
        return UNDECIDED

    def favourite(self, port: Port, origin: int, top: int, width: int, candidate: int) -> int:
        """The candidate of the leader with the highest priority. Any racer's candidate would be safe."""
        highest = -1
        for other in range(width):
            theirs = load_natural(port, self.words + other) - origin
            if top * self.round_span <= theirs < self.version_span:
                priority = port.load(self.priority + other)
                if priority > highest:
                    highest, candidate = priority, theirs % self.round_span // 2
        return candidate

    def advance(self, port: Port, seat: int, version: int, round: int, candidate: int) -> int:
        if round + 1 == self.rounds:
            self.give_up()
        port.store(self.priority + seat, port.below(self.priorities))
        return self.publish(port, seat, version, round + 1, 2 * candidate)

    def publish(self, port: Port, seat: int, version: int, round: int, stance: int) -> int:
        port.store(self.words + seat, version * self.version_span + round * self.round_span + stance)
        port.fence()  # RACE[seat] before the next turn's loads; mutant cell-no-race-fence
        return 0

    def give_up(self) -> int:
        raise IncompleteError(f"the race has used all of its {self.rounds - 1} rounds")


def load_natural(port: Port, address: int) -> int:
    """A cell's words stay below 2**63, where the compiled engine's signed words agree with the other's."""
    word = port.load(address)
    if word >> 63 != 0:
        report_damage()
    return word


def report_damage() -> int:
    raise damaged("the words of a cell contradict each other")
