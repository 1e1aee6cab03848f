"""Fails a round of gossip: a second wave of rumours splits the listeners, and a dissenter splits the tree."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

from shmcons.protocols.binary.roles import CHOICE, QUORUM
from shmcons.sim.gates.gate import Gate, Setting
from shmcons.sim.scheduler import STORE

_LATE = 2  # the mark of a cell that the second wave has reached


class Echo(Gate):
    """Holds `late` percent of the processes, all with one value if it can, at their stores to level 0.

    For each held store it also holds one process that is about to read that cell. When the level above is
    `full` percent filled, the stores land, and the readers go on to their own stores, which are held in turn.
    If the strongest rumour is a straggler's, only a few hear it, and their first access to a leaf shows who.
    One of those goes alone through half of the root's children, so that the root's verdicts differ.

    `play` is the plan. It goes on from a `yield` when everyone is held, and `rule` says whom to hold.
    """

    late = Setting(25, 1, 60)
    full = Setting(55, 10, 95)
    one_at_a_time = True

    def start(self) -> None:
        self.leaves, *copies = self.regions(QUORUM, "tree of quorums")
        if not copies:
            raise ValueError("its tree is a single leaf")
        (self.rumours,), self.root_copies = self.regions(CHOICE, "rumours"), copies[-1]
        self.rounds, self.levels, self.cells = self.rumours.shape
        self.rule: Callable[[int, int], bool] = lambda seat, address: False
        self.gather_before(0)
        self.plan = self.play()

    def stops(self, seat: int, address: int) -> bool:
        return address in self.next_round or self.rule(seat, address)

    def give_way(self) -> None:
        held = len(self.held)
        if held and not any(len(self.held) < held for _ in self.plan):
            self.release(*self.held)

    def play(self) -> Iterator[None]:
        camps = dict(enumerate(self.view.inputs))  # who is believed to hold the same value
        for round in range(self.rounds):
            self.gather_before(round + 1)
            yield from self.send_a_second_wave(round, camps)
            yield from self.split_the_tree(round, camps)

    def gather_before(self, round: int) -> None:
        top = f"{self.rumours.name}[{round}][{self.levels - 1}]"
        self.next_round = set(self.view.addresses(top) if round < self.rounds else ())
        self.watch(self.next_round)

    def find(self, name: str, round: int, rows: int) -> dict[int, int]:
        """Watches a region in one round, and gives the row of each address."""
        row_of = {cell: row for row in range(rows) for cell in self.view.addresses(f"{name}[{round}][{row}]")}
        self.watch(row_of)
        return row_of

    def send_a_second_wave(self, round: int, camps: dict[int, int]) -> Iterator[None]:
        self.level_of = self.find(self.rumours.name, round, self.levels)
        leaves = self.view.addresses(f"{self.leaves.name}[{round}]")
        self.word_of_leaf = {cell: index % self.leaves.shape[-1] for index, cell in enumerate(leaves)}
        self.watch(leaves)
        self.landed, self.filled = -1, [0] * self.levels
        self.wanted: dict[int, bool] = {}  # the second wave's cells, and whether each still lacks a reader
        ((largest, size),) = Counter(camps.values()).most_common(1)
        late = [seat for seat in self.held if camps[seat] == largest or size == 1]
        self.rule, self.late_camp = self.in_the_waves, set(late)
        self.release(*late[: max(1, self.late * self.procs // 100)])
        yield
        self.late_camp = set(late) if size > 1 else set()
        waiting = [seat for seat in self.held if self.view.kind[seat] != STORE]
        self.release(*sorted(waiting, key=lambda seat: seat not in self.late_camp))  # the last runs first
        yield
        while self.landed < self.levels - 1:
            self.land_a_level()
            yield

    def in_the_waves(self, seat: int, address: int) -> bool:
        if (level := self.level_of.get(address)) is None:
            return address in self.word_of_leaf
        if self.view.kind[seat] != STORE:
            return (
                level > self.landed and self.wanted.get(address, False) and self.catch_reader(seat, address)
            )
        is_late = seat in self.late_camp if level == 0 else _LATE in self.sample_of(seat, level - 1)[1]
        if is_late:
            self.public.labels[seat] = _LATE
            if level > self.landed:
                self.wanted.setdefault(address, True)
                return True
        self.filled[level] += not self.public.marks[address]
        if level == self.landed + 2 and 100 * self.filled[level] >= self.full * self.cells:
            self.land_a_level()
        return False

    def sample_of(self, seat: int, level: int) -> tuple[int | None, list[int]]:
        """The cell that it has set out to fill from this level, if any, and the marks that it read there."""
        marks: list[int] = []
        for address, mark in reversed(self.public.reads(seat, 8)):
            if self.level_of.get(address) != level or not mark:
                return (address if self.level_of.get(address) == level + 1 and not mark else None), marks
            marks.append(mark)
        return None, marks

    def catch_reader(self, seat: int, address: int) -> bool:
        level = self.level_of[address]
        goal, _ = self.sample_of(seat, level)
        if goal is None and level < self.levels - 1:  # it only looks whether the cell is filled
            return False
        self.wanted[address] = False
        if goal is not None:
            self.wanted.setdefault(goal, True)
        return True

    def land_a_level(self) -> None:
        self.landed += 1
        there = [seat for seat, address in self.held.items() if self.level_of.get(address) == self.landed]
        self.release(*sorted(there, key=lambda seat: self.view.kind[seat] != STORE))

    def split_the_tree(self, round: int, camps: dict[int, int]) -> Iterator[None]:
        groups = defaultdict(list)
        for seat, address in self.held.items():
            groups[self.word_of_leaf.get(address)].append(seat)
        *dissenters, majority = sorted(groups.values(), key=len)
        children = self.root_copies.shape[1]
        self.child_of = self.find(self.root_copies.name, round, children)
        self.heard: dict[int, set[int]] = defaultdict(set)
        self.rule, self.enough = self.in_the_tree, children // 2
        if dissenters:
            self.release(dissenters[0][0])
            yield
        taken = self.heard[dissenters[0][0]].copy() if dissenters else set()
        self.enough = children + 1
        self.release(*majority)
        yield
        self.release(*(seat for seat, address in self.held.items() if address not in self.next_round))
        yield
        camps.update((seat, 2 * len(heard & taken) > len(heard)) for seat, heard in self.heard.items())

    def in_the_tree(self, seat: int, address: int) -> bool:
        if (child := self.child_of.get(address)) is None:
            return False
        is_store = self.view.kind[seat] == STORE
        if not is_store and len(self.heard[seat]) >= self.enough:
            return True
        if is_store or self.public.marks[address]:
            self.heard[seat].add(child)
        return False
