from contextlib import suppress

import pytest
from protocols.timeliness.timeliness_support import Killed, Words, at_access

from shmcons.protocols.timeliness.approximators import Deadline, Pings, RoundTrip
from shmcons.protocols.timeliness.links import BEAT, DATA, Link, Receiver, Sender
from shmcons.protocols.timeliness.routes import originate, relay

DELTA, PERIOD = 12, 4
RULE = Deadline(DELTA, PERIOD)


def ends(capacity=8, width=0, memory=None, start=0):
    memory, link = memory or Words(), Link(start, capacity, width)
    return Sender(memory, link), Receiver(memory, link)


def payloads(receiver, now):
    return [payload[0] for _, _, _, payload in receiver.drain(now)[0]]


def test_a_full_ring_refuses_and_keeps_what_it_accepted_in_order():
    sender, receiver = ends(capacity=4, width=1)
    for lap in (0, 10, 20):
        assert [sender.try_send(100, [lap + n]) for n in range(6)] == [True] * 4 + [False] * 2
        assert payloads(receiver, 100) == [lap, lap + 1, lap + 2, lap + 3]


def test_a_message_arrives_when_due_and_never_overtakes():
    sender, receiver = ends(width=1)
    sender.delay = 50
    sender.try_send(100, [1])
    sender.delay = 0
    sender.beat(101, [2])
    assert payloads(receiver, 149) == []
    assert [(due, kind) for _, due, kind, _ in receiver.drain(150)[0]] == [(150, DATA), (150, BEAT)]


def test_a_payload_of_another_width_is_refused():
    with pytest.raises(ValueError, match="1 words at a time, not 2"):
        ends(width=1)[0].try_send(1, [1, 2])


def test_a_successor_resumes_a_link_whose_sender_died_at_any_store():
    outcomes = set()
    for stores in range(7):
        memory, link = Words(), Link(0, 4, 1)
        Sender(memory, link).try_send(10, [1])
        with suppress(Killed):
            Sender(Words(memory.words, stores), link).try_send(11, [2])
        Sender(memory, link).try_send(12, [3])
        outcomes.add(tuple(payloads(Receiver(memory, link), 12)))
    assert outcomes == {(1, 3), (1, 2, 3)}


def accusations(delay, gap=PERIOD):
    sender, receiver = ends(capacity=64)
    sender.delay, accused = delay, []
    for now in range(100, 500):
        if now % gap == 0:
            sender.beat(now)
        if now > 150 and RULE.judge(now, *receiver.drain(now)):
            accused.append(now)
    return accused


def test_the_deadline_is_exactly_delta_plus_a_period():
    assert accusations(DELTA) == accusations(0, gap=DELTA + PERIOD) == []
    assert max(accusations(DELTA + 1)) > 480
    assert max(accusations(0, gap=DELTA + PERIOD + 1)) > 480


def test_a_sender_that_has_never_beaten_is_late_and_its_first_beat_is_not():
    sender, receiver = ends()
    assert RULE.judge(5, *receiver.drain(5)) == 5
    sender.beat(1000)
    assert RULE.judge(1000, *receiver.drain(1000)) == 0


def test_an_offence_in_a_backlog_keeps_its_own_date():
    sender, receiver = ends(capacity=64)
    for now in (100, *range(200, 300, PERIOD)):
        sender.beat(now)
    assert RULE.judge(300, *receiver.drain(300)) == 200


@pytest.mark.parametrize("delay", [0, DELTA])
def test_a_receiver_paused_at_any_access_never_blames_a_healthy_sender(delay):
    for access in range(20):
        memory, link = Words(), Link(0, 8, 0)
        sender, beats = Sender(memory, link), iter(range(100, 10_000, PERIOD))
        sender.delay = delay
        now = [sender.beat(last := next(beats)) or last for _ in range(5)][-1]

        def overflow(sender=sender, beats=beats):
            for when in beats:
                sender.beat(when)

        receiver = Receiver(Words(memory.words, before_access=at_access(access, overflow)), link)
        assert RULE.judge(now, *receiver.drain(now)) == 0
        overflow()
        assert RULE.judge(10_000, *receiver.drain(10_000)) == 0


def test_a_late_beat_sent_during_a_drain_cannot_hide_the_silence_before_it():
    for access in range(1, 6):
        memory, link = Words(), Link(0, 8, 0)
        sender = Sender(memory, link)
        sender.beat(100)
        hook = at_access(access, lambda sender=sender: sender.beat(200))
        receiver = Receiver(Words(memory.words, before_access=hook), link)
        assert RULE.judge(200, *receiver.drain(200)) == 200


def route_accusations(hop_delays, gamma=None):
    """A route of three hops, whose relays run at every tick. Pings return to its source in Γ."""
    memory = Words()
    hops = [ends(64, 1 if gamma is None else 2, memory, start) for start in (1000, 2000, 3000)]
    for (sender, _), delay in zip(hops, hop_delays, strict=True):
        sender.delay = delay
    pings = Pings(memory, 0, 1, 0, DELTA + (gamma or 0))
    rule, history, accused = RULE if gamma is None else RoundTrip(pings), {}, []
    for now in range(100, 1100):
        if now % PERIOD == 0:
            pings.ping(now + 77_777)
            history[now] = pings.known[0]
            originate(hops[0][0], now, () if gamma is None else [history.get(now - gamma, 0)])
        relay(hops[0][1], hops[1][0], now)
        relay(hops[1][1], hops[2][0], now)
        if now % PERIOD == 0 and rule.judge(now, *hops[2][1].drain(now)) and now > 200:
            accused.append(now)
    return accused


@pytest.mark.parametrize("gamma", [None, 2 * PERIOD])
@pytest.mark.parametrize("shares", [(4, 4, 4), (12, 0, 0), (0, 12, 0), (0, 0, 12)])
def test_a_route_within_delta_is_never_accused_and_a_slower_one_for_ever(shares, gamma):
    assert route_accusations(shares, gamma) == []
    # Every hop may be timely by itself: it is their sum that counts.
    late = route_accusations([share + 3 for share in shares], gamma)
    assert len(late) > 200
    assert late[-1] > 1090


def test_an_echo_of_a_predecessors_ping_does_not_answer_its_successors():
    memory = Words()
    predecessor = Pings(memory, 0, 1, 0, DELTA)
    for now in range(1, 100):
        predecessor.ping(now)
    successor = Pings(memory, 0, 1, 0, DELTA)
    successor.ping(200)
    successor.ping(201 + DELTA)
    assert RoundTrip(successor).judge(201 + DELTA, [(1, 1, BEAT, predecessor.known)], 1)
