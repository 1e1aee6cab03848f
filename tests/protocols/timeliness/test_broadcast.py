import random
from contextlib import suppress

import pytest
from protocols.timeliness.timeliness_support import Killed, Words, at_access

from shmcons.protocols.timeliness.broadcast import Broadcaster
from shmcons.protocols.timeliness.plan import MonitorPlan

PLAN = MonitorPlan(3, 12, 4, log_words=16)


def join(memory, seat, held=(0, 1, 2)):
    return Broadcaster(memory, PLAN, seat, held.__contains__)


def test_a_broadcaster_killed_after_any_store_reaches_all_survivors_once_or_none():
    message, outcomes = b"twenty bytes of text", set()
    for stores in range(7):
        memory = Words()
        doomed = Words(memory.words)
        sender, *survivors = join(doomed, 0), join(memory, 1), join(memory, 2)
        doomed.stores_left = len(doomed.stored) + stores
        with suppress(Killed):
            sender.broadcast(message)
        early = survivors[0].deliver()
        join(memory, 0).broadcast(b"successor")
        heard = early + survivors[0].deliver()
        assert survivors[1].deliver() == heard
        assert [survivor.deliver() for survivor in survivors] == [[], []]
        outcomes.add(tuple(data for _, data in heard))
    assert outcomes == {(b"successor",), (message, b"successor")}


def test_a_full_log_refuses_until_the_slowest_held_seat_has_read():
    memory, held = Words(), {0, 1, 2}
    sender, quick, slow = (join(memory, seat, held) for seat in range(3))
    assert [sender.broadcast(bytes([n])) for n in range(9)] == [True] * 8 + [False]
    assert sender.deliver() == quick.deliver() == [(0, bytes([n])) for n in range(8)]
    assert not sender.broadcast(b"x")
    assert len(slow.deliver()) == 8
    assert [sender.broadcast(b"x") for _ in range(9)] == [True] * 8 + [False]
    assert sender.deliver() == quick.deliver()
    held.remove(2)
    assert sender.broadcast(b"a dead reader holds nothing up")


def test_a_message_larger_than_the_log_is_refused():
    with pytest.raises(ValueError, match="never fit"):
        join(Words(), 0).broadcast(bytes(121))


def test_every_accepted_message_is_delivered_once_and_in_order_over_many_laps():
    draw, memory = random.Random(1), Words()
    members = [join(memory, seat) for seat in range(3)]
    sent, heard, refused = [[], [], []], [[], [], []], 0
    for _ in range(3000):
        seat, data = draw.randrange(3), draw.randbytes(draw.randrange(40))
        if draw.random() < 0.5:
            heard[seat] += members[seat].deliver()
        elif members[seat].broadcast(data):
            sent[seat].append(data)
        else:
            refused += 1
    assert refused > 50
    for seat, member in enumerate(members):
        heard[seat] += member.deliver()
        assert [[data for origin, data in heard[seat] if origin == o] for o in range(3)] == sent


def test_a_joiner_paused_at_any_access_hears_an_unbroken_suffix_of_a_racing_sender():
    def hear(access):
        memory, held, sent = Words(), {0}, []
        sender = join(memory, 0, held)

        def flood():
            for _ in range(30):
                if sender.broadcast(data := b"message %d" % len(sent)):
                    sent.append((0, data))
                sender.deliver()

        flood()
        held.add(1)
        joiner = join(Words(memory.words, before_access=at_access(access, flood)), 1, held)
        flood()
        heard = joiner.deliver()
        flood()
        return heard + joiner.deliver(), sent

    for access in range(30):
        heard, sent = hear(access)
        assert heard
        assert heard == sent[-len(heard) :]
