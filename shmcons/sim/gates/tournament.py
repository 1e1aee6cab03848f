"""The gates against tournament. Each makes callers use up their patience, and give up."""

from shmcons.protocols.binary.roles import MATCHES, NOTICES
from shmcons.protocols.binary.tournament.words import CONTESTED, FINAL, FIRST, RESULT
from shmcons.sim.gates.gate import Gate, Setting


class AtTheTournament(Gate):
    def start(self) -> None:
        self.matches, self.notices = self.regions(MATCHES, "matches")[0], self.regions(NOTICES, "notices")[0]

    def in_each_notice(self, word: int) -> list[int]:
        return [self.notices[group, word] for group in range(self.notices.shape[0])]


class Depose(AtTheTournament):
    """Stalls the champion until all the others have decided without it.

    It lets the value reach `announced` percent of the groups first, so that some who give up find it.
    """

    announced = Setting(0, 0, 99)

    def start(self) -> None:
        super().start()
        self.groups_left = self.announced * self.notices.shape[0] // 100
        self.watch(
            self.in_each_notice(FIRST) if self.announced else [self.matches[FINAL, RESULT]], self.STORES
        )

    def stops(self, seat: int, address: int) -> bool:
        self.groups_left -= 1
        return self.groups_left < 0


class Ambush(AtTheTournament):
    """Stalls one winner at each level, on its way to its next match. All whom it has beaten wait in vain."""

    def start(self) -> None:
        super().start()
        self.leaves, self.words = self.matches.shape
        self.levels_struck: set[int] = set()
        self.watch(self.matches, self.STORES)

    def stops(self, seat: int, address: int) -> bool:
        match, word = divmod(address - self.matches.start, self.words)
        is_its_first = match == (self.leaves + seat) // 2
        if word == RESULT or is_its_first or match.bit_length() in self.levels_struck:
            return False
        self.levels_struck.add(match.bit_length())
        return True


class Stampede(AtTheTournament):
    """Stalls the champion, and holds each of the others as it gives up. Then it lets them all go at once.

    So each group queues on its notice, and all enter the slow path together, where another gate can wait.
    """

    def start(self) -> None:
        super().start()
        self.watch([self.matches[FINAL, RESULT], *self.in_each_notice(CONTESTED)], self.STORES)

    def give_way(self) -> None:
        self.release(*sorted(self.held, key=self.held.__getitem__, reverse=True))  # the champion last
