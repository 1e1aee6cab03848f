import copy
import gc
import json
import os
import pickle
import threading
import time
import uuid
from pathlib import Path

import pytest
from protocols.timeliness.timeliness_support import Peer
from support import eventually

from shmcons import BlockError, Monitor, SeatError
from shmcons.blocks.named import open_named, path_of
from shmcons.handles.monitor import describe
from shmcons.live.lifetime import fork_child

PATIENT = {"delta": 600, "thread": False}  # nobody is ever late, however loaded the machine


@pytest.fixture
def name():
    name = f"test-{uuid.uuid4()}"
    yield name
    Path(path_of(name)).unlink(missing_ok=True)


@pytest.fixture
def peers(name):
    started = []

    def start(count, procs, **options):
        started.extend(Peer(name, procs, **options) for _ in range(count))
        return started[-count:]

    yield start
    for peer in started:
        peer.kill()


def step(*monitors):
    for monitor in monitors * 3:
        monitor.step()


def common_leader(group):
    """The leader, once the group all name one of themselves and see exactly themselves live."""
    seats = {peer.seat for peer in group}

    def settled():
        (leader, live), *rest = (peer.ask("m.leader(), m.live()") for peer in group)
        return leader in seats and live == seats and rest == [(leader, live)] * len(rest) and [leader]

    return eventually(settled)[0]


def test_members_join_leave_and_are_replaced(name):
    with Monitor(name, 4, seat=2, **PATIENT) as first:
        assert (first.seat, first.leader(), first.live()) == (2, 2, {2})
        with Monitor(name, 4, **PATIENT) as second, Monitor(name, 4, **PATIENT) as third:
            step(first, second, third)
            assert (second.seat, third.seat, third.leader(), third.live()) == (0, 1, 2, {0, 1, 2})
            first.close()
            step(second, third)
            assert (second.leader(), second.live()) == (third.leader(), third.live()) == (0, {0, 1})
            with Monitor(name, 4, **PATIENT) as successor:
                step(second, third, successor)
                assert (successor.seat, successor.leader(), successor.live()) == (2, 0, {0, 1, 2})


def test_each_family_of_overlay(name):
    a, b, c = (Monitor(name, 3, **PATIENT) for _ in range(3))
    step(a, b, c)
    assert c.overlay().edges == c.overlay(" Tree").edges == ((0, 1), (0, 2))
    assert c.overlay("mesh").edges == ((0, 1), (0, 2), (1, 0), (2, 0))
    assert c.overlay("ring").edges == ((0, 1), (1, 2), (2, 0))
    assert c.overlay("path", 0, 2).edges == ((0, 2),)
    before = c.overlay("ring").quiet_for
    time.sleep(0.02)
    assert before + 0.02 <= c.overlay("ring").quiet_for < 100


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "fault"), [({}, "stop"), ({}, "kill"), ({"lazy": True}, "kill"), ({"gamma": 0.1}, "stop")]
)
def test_survivors_replace_a_stopped_or_killed_leader_and_it_can_come_back(peers, options, fault):
    group = peers(4, 5, **options)
    victim = group.pop(common_leader(group))
    getattr(victim, fault)()
    assert common_leader(group) != victim.seat
    if fault == "stop":
        victim.resume()
    else:
        (victim,) = peers(1, 5, **options)
    common_leader([*group, victim])  # which waits until all four are live, and follow one of themselves


@pytest.mark.slow
def test_a_receiver_stopped_for_three_seconds_blocks_no_sender_and_accuses_nobody(name, peers):
    options = {"delta": 2, "period": 0.005}
    with Monitor(name, 2, thread=False, **options) as sender:
        (receiver,) = peers(1, 2, **options)
        link_0_1 = open_named(name).registers.cast("Q")[1:2]
        receiver.stop()
        beats, until = 0, time.monotonic() + 3
        while time.monotonic() < until or sender.live() != {0}:
            sender.step()
            beats += 1
            time.sleep(0.005)
        assert beats > 64  # the ring overflowed
        receiver.resume()
        eventually(lambda: sender.step() or sender.live() == {0, 1})
        assert link_0_1[0] == 0
        assert receiver.ask("m.leader()") == 0


def test_a_deposed_leader_learns_it_at_its_first_question_without_a_step(name):
    old = Monitor(name, 2, thread=False)
    with Monitor(name, 2) as new:
        eventually(lambda: new.leader() == 1)
        assert old.leader() == 1


def test_a_message_outlives_its_killed_sender_and_a_joiner_hears_only_later_ones(name, peers):
    with Monitor(name, 3) as early:
        (sender,) = peers(1, 3)
        assert sender.ask("m.broadcast(b'last words'), m.receive()") == (True, [(1, b"last words")])
        sender.kill()
        with Monitor(name, 3) as late:
            assert late.broadcast(b"")
            assert late.receive() == [(1, b"")]
        assert early.receive() == [(1, b"last words"), (1, b"")]
        assert early.receive() == []


def test_a_stopped_reader_fills_the_log_and_a_killed_one_frees_it(name, peers):
    with Monitor(name, 2) as sender:
        (reader,) = peers(1, 2)
        reader.stop()
        accepted = [n for n in range(20) if sender.broadcast(bytes([n]) * 4096)]
        assert accepted == [message[0] for _, message in sender.receive()] == list(range(15))
        assert not sender.broadcast(bytes(4096))
        reader.kill()
        assert sender.broadcast(bytes(4096))


@pytest.mark.slow
def test_racing_processes_deliver_each_others_messages_once_and_in_order(peers):
    group = peers(3, 3)
    program = """
heard, sent = {0: [], 1: [], 2: []}, 0
while sum(map(len, heard.values())) < 3000:
    sent += sent < 1000 and m.broadcast(b"%d " % sent * 40)
    for seat, message in m.receive():
        heard[seat].append(message)
"""
    check = "list(heard.values()) == [[b'%d ' % n * 40 for n in range(1000)]] * 3"
    for peer in group:
        print(f"exec({program!r}) or {check}", file=peer.process.stdin, flush=True)
    assert [peer.process.stdout.readline() for peer in group] == ["True\n"] * 3


def test_a_callback_hears_the_first_leader_and_each_change_even_after_it_raises(name, caplog):
    first, second, heard = Monitor(name, 2, **PATIENT), Monitor(name, 2, **PATIENT), []
    second.on_leader(lambda leader: 1 / 0)
    second.on_leader(heard.append)
    step(first, second)
    first.close()
    step(second)
    assert heard == [0, 1]
    assert caplog.text.count("ZeroDivisionError") == 2


def test_a_callback_that_blocks_delays_no_beat(name):
    steps, entered, done = [], threading.Event(), threading.Event()
    with Monitor(name, 1, predicates={"counted": lambda: steps.append(1)}) as monitor:
        monitor.on_leader(lambda leader: (entered.set(), done.wait()))
        assert entered.wait(30)
        steps.clear()
        eventually(lambda: len(steps) > 3)
        done.set()


def test_extraction_follows_users_predicates_and_one_that_raises_is_false(name, caplog):
    health = {0: True, 1: True, 2: True}
    group = [Monitor(name, 3, predicates={"ok": lambda s=s: health[s]}, **PATIENT) for s in range(3)]
    step(*group)
    candidates = [[("ok", seat)] for seat in range(3)]
    assert {monitor.extract(candidates) for monitor in group} == {0}
    health[0] = False
    del health[1]
    step(*group)
    assert {monitor.extract(candidates) for monitor in group} == {2}
    assert caplog.text.count("counts as false") == 1
    group.pop().close()
    step(*group)
    assert group[0].extract([[("link", 2, 0)], [("crashed", 1)], [["crashed", 2], ("link", 0, 1)]]) == 2


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"procs": 65}, ValueError, "from 1 to 64"),
        ({"procs": "8"}, TypeError, "procs"),
        ({"seat": 8}, ValueError, "seat must be from 0 to 7"),
        ({"delta": 0}, ValueError, "delta"),
        ({"delta": 1e308}, ValueError, "delta"),
        ({"period": float("nan")}, ValueError, "period"),
        ({"period": 1e-5}, ValueError, "period must be from 0.001"),
        ({"predicates": {"link": bool}}, ValueError, "built-in"),
        ({"predicates": {"up": True}}, TypeError, "functions"),
    ],
)
def test_bad_settings_are_refused_before_a_block_is_made(name, options, error, cause):
    with pytest.raises(error, match=cause):
        Monitor(name, **{"procs": 8, **options})
    assert not os.path.exists(path_of(name))


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda m: m.overlay("ring"), ValueError, "at most 12, not 13"),
        (lambda m: m.overlay("star"), ValueError, "choose from"),
        (lambda m: m.overlay("path"), ValueError, "source and a target"),
        (lambda m: m.overlay("path", 0, 13), ValueError, "target"),
        (lambda m: m.overlay("tree", 0, 1), ValueError, "only a path"),
        (lambda m: m.extract([]), ValueError, "at least one"),
        (lambda m: m.extract([("crashed", 0)]), ValueError, "not an atom"),
        (lambda m: m.extract([[("link", 1, 1)]]), ValueError, "different seats"),
        (lambda m: m.extract([[("crashed", -1)]]), ValueError, "from 0 to 12"),
        (lambda m: m.broadcast(bytes(4097)), ValueError, "4,096"),
        (lambda m: m.broadcast(object()), TypeError, "bytes"),
        (lambda m: m.on_leader(3), TypeError, "callable"),
        (pickle.dumps, TypeError, "cannot be pickled"),
        (copy.copy, TypeError, "cannot be pickled"),
    ],
)
def test_a_bad_call_names_its_cause_and_harms_nothing(name, call, error, cause):
    with Monitor(name, 13, **PATIENT) as monitor:
        with pytest.raises(error, match=cause):
            call(monitor)
        monitor.step()
        assert (monitor.leader(), monitor.receive()) == (0, [])


def test_settings_that_contradict_the_block_are_refused_with_both_values(name):
    settings = {"procs": 3, "delta": 0.3, "gamma": 1}
    with Monitor(name, **settings), Monitor(name, **{**settings, "delta": 0.1 + 0.2}):
        for key, value in {"procs": 4, "delta": 0.1, "period": 1.0, "gamma": None, "lazy": True}.items():
            with pytest.raises(BlockError, match=f"has {key}=.*, not {key}={value}"):
                Monitor(name, **{**settings, key: value})


def test_a_block_of_another_kind_is_refused(name):
    open_named(name, lambda: ({"kind": "agreement", "procs": 2}, 8))
    with pytest.raises(BlockError, match="kind='agreement', not kind='monitor'"):
        Monitor(name, 2)


def test_a_held_seat_is_refused_at_once(name):
    with Monitor(name, 2, seat=1):
        with pytest.raises(SeatError, match="seat 1 is held"):
            Monitor(name, 2, seat=1)
        with Monitor(name, 2), pytest.raises(SeatError, match="all 2 seats"):
            Monitor(name, 2)


USES = [
    *(Monitor.leader, Monitor.live, Monitor.overlay, Monitor.step, Monitor.receive),
    *(lambda m: m.broadcast(b""), lambda m: m.extract([[]]), lambda m: m.on_leader(print)),
]


def test_a_forked_child_cannot_use_the_monitor_or_make_its_parent_leave(name):
    def child():
        for use in USES:
            with pytest.raises(BlockError, match="fork"):
                use(parent)
        parent.close()
        assert Monitor(name, 2, **PATIENT).seat == 1

    with Monitor(name, 2, **PATIENT) as parent:
        assert os.waitpid(fork_child(child), 0)[1] == 0
        assert Monitor(name, 2, **PATIENT).leader() == parent.leader() == 0


@pytest.mark.slow
def test_closing_leaves_no_thread_descriptor_or_use(name):
    gc.collect()
    threads, descriptors = threading.active_count(), len(os.listdir("/proc/self/fd"))
    for _ in range(20):
        with Monitor(name, 1) as monitor:
            monitor.on_leader(lambda leader: None)
        monitor.close()
    for use in USES:
        with pytest.raises(BlockError, match="closed"):
            use(monitor)
    eventually(lambda: threading.active_count() <= threads)
    del monitor
    gc.collect()
    assert len(os.listdir("/proc/self/fd")) <= descriptors


def test_after_remove_members_carry_on_and_newcomers_start_afresh(name):
    with Monitor(name, 2, **PATIENT) as a, Monitor(name, 2, **PATIENT) as b:
        a.remove()
        with Monitor(name, 5, **PATIENT) as newcomer:
            step(a, b, newcomer)
            assert (b.live(), newcomer.live()) == ({0, 1}, {0})


def test_describe_reports_the_state_and_writes_nothing(name):
    with Monitor(name, 3, seat=1, **PATIENT):
        block = open_named(name)
        before = bytes(block.registers)
        assert json.loads(json.dumps(describe(block))) == {"leader": 1, "live": [1]}
        assert bytes(block.registers) == before
    assert describe(block) == {"leader": None, "live": []}
