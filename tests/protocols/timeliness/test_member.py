import random
from contextlib import suppress

import pytest
from protocols.timeliness.timeliness_support import Killed, Words, at_access

from shmcons.protocols.timeliness.board import predicate
from shmcons.protocols.timeliness.extraction import Extraction, lowest
from shmcons.protocols.timeliness.member import Member
from shmcons.protocols.timeliness.observer import Observer
from shmcons.protocols.timeliness.plan import MonitorPlan

DELTA, PERIOD = 50, 10


class Room:
    """Members that come and go, each stepping at a tick of its own."""

    def __init__(self, procs, seed=0, **options):
        self.plan, self.memory = MonitorPlan(procs, DELTA, PERIOD, **options), Words()
        self.phases = random.Random(seed).sample(range(PERIOD), procs)
        self.members, self.ports, self.now, self.failing = {}, {}, 1000, {}
        self.observer = Observer(self.memory, self.plan)

    def join(self, *seats):
        for seat in seats:
            self.ports[seat] = Words(self.memory.words)
            self.members[seat] = Member(self.ports[seat], self.plan, seat)
            self.now += 1
            self.members[seat].step(self.now)

    def run(self, ticks):
        """The leader and the live set at each tick."""
        seen = []
        for _ in range(ticks):
            self.now += 1
            for seat, member in self.members.items():
                if self.now % PERIOD == self.phases[seat]:
                    member.step(self.now, self.failing.get(seat, ()))
            seen.append((self.observer.leader(self.now), self.observer.live(self.now)))
        return seen


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(20))
def test_joiners_never_depose_the_leader_and_empty_seats_never_look_live(seed):
    room, order = Room(8, seed), random.Random(seed).sample(range(8), 5)
    for count, seat in enumerate(order):
        room.join(seat)
        seen = room.run(2 * PERIOD + 37 * (seed % 4))
        assert {leader for leader, _ in seen} == {order[0]}
        assert all(set(order[:count]) <= live <= set(room.members) for _, live in seen)
        assert seen[-1][1] == set(room.members)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(10))
def test_a_crash_shows_within_delta_and_two_periods_and_a_return_within_two(seed):
    room = Room(5, seed)
    room.join(*range(5))
    room.run(200 + seed)
    frozen = room.members.pop(0)
    assert room.run(DELTA + 2 * PERIOD)[-1] == (1, {1, 2, 3, 4})
    room.run(1000)
    room.members[0] = frozen
    seen = room.run(300)
    assert {leader for leader, _ in seen} == {1}
    assert all(live == {0, 1, 2, 3, 4} for _, live in seen[2 * PERIOD :])


def test_a_leader_that_leaves_is_replaced_within_a_period():
    room = Room(4)
    room.join(*range(4))
    room.run(200)
    room.members.pop(0).leave()
    assert room.run(PERIOD)[-1] == (1, {1, 2, 3})


@pytest.mark.parametrize("seed", range(10))
def test_an_empty_seat_is_never_named_leader_after_everyone_was_paused(seed):
    room = Room(5, seed)
    room.join(2, 3, 4)
    room.run(200)
    room.now += 1000
    seen = room.run(100)
    assert {leader for leader, _ in seen} <= {2, 3, 4, None}
    assert seen[-1][0] is not None
    assert seen[-1][1] == {2, 3, 4}


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"gamma": 30}, {"lazy": True}])
def test_a_seat_whose_holder_died_at_any_store_can_be_resumed(options):
    for stores in range(24):
        room = Room(3, **options)
        room.join(0, 1, 2)
        room.run(30)
        room.ports[0].stores_left = len(room.ports[0].stored) + stores
        with suppress(Killed):
            room.members.pop(0).step(room.now)
        for member in room.members.values():
            member.live(room.now)
        assert room.run(160)[-1][1] == {1, 2}
        room.join(0)
        room.members[0].live(room.now)
        assert room.run(160)[-1][1] == {0, 1, 2}


def test_no_word_has_two_writers_and_an_observer_writes_none():
    room = Room(4, gamma=30, predicates=1)
    room.failing = dict.fromkeys(range(4), (0,))
    room.join(0, 1, 2)
    room.run(1000)
    written = [set(port.stored) for port in room.ports.values()]
    assert sum(map(len, written)) == len(set().union(*written)) > 1000
    assert max(set().union(*written)) < room.plan.words
    assert room.memory.stored == []


def test_quiet_for_grows_while_a_timely_tree_exists_and_stays_small_when_none_does():
    room = Room(3)
    room.join(0, 1, 2)
    room.run(100)
    before = room.observer.overlay(room.now, "mesh").quiet_for
    room.run(500)
    assert room.observer.overlay(room.now, "mesh").quiet_for == before + 500
    for member in room.members.values():
        for sender in member.senders.values():
            sender.delay = 3 * DELTA
    room.run(500)
    assert room.observer.overlay(room.now, "tree").quiet_for <= DELTA + PERIOD


@pytest.mark.parametrize("lazy", [False, True])
def test_extraction_settles_on_the_one_true_conjunction_of_users_atoms(lazy):
    room = Room(3, predicates=2, lazy=lazy)
    room.join(0, 1, 2)
    candidates = [[predicate(3, 0, seat), predicate(3, 1, seat)] for seat in range(3)]
    picks = []
    for turn in range(40):
        room.failing = {0: [1], 1: [0] * (turn % 5 == 0)}  # seat 1's is false only now and then
        picks.append({member.extract(room.now, candidates) for member in room.members.values()})
        room.run(PERIOD)
    assert picks[0] == {0}
    assert picks[10:] == [{2}] * 30


def test_a_settled_extraction_reads_only_its_own_atoms():
    plan, memory = MonitorPlan(3, DELTA, PERIOD), Words()
    board = plan.board(memory)
    board.accuse(0, {0: 5})
    extraction = Extraction(board, 9, lowest([[0, 1], [4, 5], [8]]), 1)
    board.accuse(2, {8: 7})
    memory.loaded.clear()
    assert extraction.current(2)[0] == 1
    assert memory.loaded == [4, 5]


def test_a_torn_reading_of_the_board_is_repaired_by_the_next():
    plan, solve = MonitorPlan(2, DELTA, PERIOD), lowest([[0], [1], [2], [3]])
    for access in range(4):
        memory = Words()
        hook = at_access(access, lambda memory=memory: plan.board(memory).accuse(0, {0: 9, 1: 7, 2: 3, 3: 5}))
        extraction = Extraction(plan.board(Words(memory.words, before_access=hook)), 4, solve, 1)
        assert extraction.current(2)[:2] == (2, 3)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(15))
def test_the_leader_changes_only_when_it_is_the_one_to_fail(seed):
    draw, room, stopped = random.Random(seed), Room(5, seed), {}
    room.join(draw.randrange(5))
    for _ in range(14):
        leader, seat = room.observer.leader(room.now), draw.randrange(5)
        if seat in stopped:
            room.members[seat] = stopped.pop(seat)
        elif seat not in room.members:
            room.join(seat)
        elif len(room.members) > 1:
            member, fault = room.members.pop(seat), draw.choice(["kill", "stop", "leave"])
            if fault == "stop":
                stopped[seat] = member
            elif fault == "leave":
                member.leave()
        seen = room.run(DELTA + 4 * PERIOD + draw.randrange(PERIOD))
        assert seen[-1][0] in seen[-1][1] == set(room.members)
        assert seat == leader or {named for named, _ in seen} == {leader}
