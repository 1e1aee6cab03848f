"""A monitor in a program with signal handlers, green threads, wrong clocks and careless callbacks."""

import itertools
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from functools import partial

import pytest
from freezegun import freeze_time
from handles.agreement_support import Child, before_line, file_of, fresh_name, python, together
from support import eventually

from shmcons import BlockError, Monitor, SeatError
from shmcons.blocks.named import open_named
from shmcons.blocks.seats import Claim, is_held
from shmcons.handles import unpatched

name = pytest.fixture(fresh_name)

PATIENT = {"delta": 600, "thread": False}


def interrupt():
    raise KeyboardInterrupt


def at_every_line(action, call):
    """Make `call` once for each of its lines, with `action` there. Yields its result, or its exception."""
    for line in itertools.count(1):
        struck = []
        try:
            with before_line(line, lambda struck=struck: (struck.append(True), action())):
                outcome = call()
        except (KeyboardInterrupt, BlockError) as error:
            outcome = error
        if not struck:
            assert line > 10
            return
        yield outcome


def is_free_for_another_thread(call):
    other = threading.Thread(target=call, daemon=True)
    other.start()
    other.join(30)
    return not other.is_alive()


class Group:
    """Members whose clocks the test turns. Each has an offset of its own."""

    def __init__(self, name, monkeypatch):
        self.name, self.seconds, self.offset, self.offsets = name, 10_000.0, 0, {}
        monkeypatch.setattr(unpatched.time, "monotonic_ns", lambda: int(1e9 * (self.seconds + self.offset)))

    def join(self, offset=0, **options):
        self.offset = offset
        member = Monitor(self.name, 4, thread=False, **options)
        self.offsets[member], self.offset = offset, 0
        return member

    def run(self, *members, seconds=1):
        for _ in range(int(seconds / 0.02)):
            for member in members:
                self.seconds += 0.02 / len(members)
                self.offset = self.offsets[member]
                member.step()
        self.offset = 0


@pytest.fixture
def group(name, monkeypatch):
    return Group(name, monkeypatch)


def views(*members):
    return {(member.leader(), frozenset(member.live())) for member in members}


def test_a_handler_may_broadcast_at_any_line_of_a_broadcast(name):
    sender, reader = Monitor(name, 2, **PATIENT), Monitor(name, 2, **PATIENT)
    inner, outer = b"from the handler", b"from the main thread, and longer"
    for sent in at_every_line(partial(sender.broadcast, inner), partial(sender.broadcast, outer)):
        assert sent is True
        assert sorted(reader.receive()) == sorted(sender.receive()) == [(0, inner), (0, outer)]


def test_a_handlers_message_stands_even_if_the_handler_then_raises(name):
    sender = Monitor(name, 1, **PATIENT)
    for _ in at_every_line(lambda: (sender.broadcast(b"bye"), interrupt()), partial(sender.broadcast, b"x")):
        assert [message for _, message in sender.receive()] in ([b"bye"], [b"x", b"bye"])
        assert is_free_for_another_thread(partial(sender.broadcast, b""))
        sender.receive()


@pytest.mark.parametrize("handler", ["raises", "receives"])
def test_a_handler_at_any_line_of_receive_loses_and_doubles_nothing(name, handler):
    member, inner, sent = Monitor(name, 1, **PATIENT), [], [(0, b"one"), (0, b"two"), (0, b"three")]

    def send_all():
        inner.clear()
        assert all(member.broadcast(message) for _, message in sent)

    send_all()
    action = interrupt if handler == "raises" else lambda: inner.extend(member.receive())
    for outcome in at_every_line(action, member.receive):
        assert inner + (outcome if isinstance(outcome, list) else []) + member.receive() == sent
        send_all()


@pytest.mark.parametrize("handler", ["raises", "steps"])
def test_a_handler_at_any_line_of_a_step_harms_no_link_and_loses_no_news(name, handler):
    first, second, heard = Monitor(name, 2, **PATIENT), Monitor(name, 2, **PATIENT), []
    second.on_leader(heard.append)
    for _ in at_every_line(interrupt if handler == "raises" else second.step, second.step):
        first.step()
        assert is_free_for_another_thread(second.step)
    assert views(first, second) == {(0, frozenset({0, 1}))}
    assert set(heard) == {0}


def test_a_handler_may_close_at_any_line(name):
    def reopen():
        members[:], heard[:] = [Monitor(name, 1, **PATIENT)], []
        members[0].on_leader(heard.append)
        members[0].step()

    def work():
        members[0].step(), members[0].broadcast(b"x"), members[0].receive()

    members, heard = [], []
    reopen()
    for outcome in at_every_line(lambda: members[0].close(), work):
        assert outcome is None or "closed" in str(outcome)
        assert heard == [0, None] and not is_held(open_named(name), 0)
        reopen()


@pytest.mark.slow
def test_a_child_forked_at_any_line_of_a_broadcast_writes_nothing(name):
    member, parent, children = Monitor(name, 1, **PATIENT), os.getpid(), []

    def fork():
        if pid := os.fork():
            before = file_of(name).read_bytes()
            children.append((os.waitpid(pid, 0)[1], file_of(name).read_bytes() == before))

    try:
        for _ in at_every_line(fork, partial(member.broadcast, b"once")):
            if os.getpid() != parent:
                os._exit(0)
            assert member.receive() == [(0, b"once")]
    finally:
        if os.getpid() != parent:
            os._exit(1)
    assert set(children) == {(0, True)}


@pytest.mark.slow
def test_a_join_interrupted_at_any_line_holds_no_seat(name):
    Monitor(name, 1, **PATIENT).close()
    for outcome in at_every_line(interrupt, partial(Monitor, name, 1, **PATIENT)):
        held = is_held(open_named(name), 0)
        assert isinstance(outcome, KeyboardInterrupt) and not held


@pytest.mark.parametrize("call", [lambda m: m.broadcast(b"x"), Monitor.receive])
def test_beats_go_on_in_the_middle_of_a_call(name, call):
    steps = []
    with Monitor(name, 1, period=0.001, predicates={"counted": lambda: steps.append(1)}) as member:

        def wait_for_beats():
            steps.clear()
            eventually(lambda: len(steps) > 2)

        with before_line(2, wait_for_beats, sys.modules["shmcons.protocols.timeliness.broadcast"].__file__):
            call(member)


@pytest.mark.parametrize("offset", [5, 10**9, -5, -9000])
@pytest.mark.parametrize("place", ["first", "last"])
@pytest.mark.parametrize("lazy", [False, True])
def test_a_wrong_clock_spoils_the_group_neither_then_nor_later(group, offset, place, lazy, caplog):
    join = partial(group.join, lazy=lazy)
    wrong, a, b = (join(offset), join(), join()) if place == "first" else (join(), join(), join(offset))[::-1]
    group.run(wrong, a, b, seconds=2)
    ((leader, live),) = views(a, b)
    assert leader in live == {a.seat, b.seat}
    warning = f"the clock of seat {wrong.seat} is ahead" if offset > 0 else f"is ahead of seat {wrong.seat}'s"
    assert warning in caplog.text

    survivor = b if leader == a.seat else a  # the other freezes
    group.run(wrong, survivor)
    assert views(survivor) == {(survivor.seat, frozenset({survivor.seat}))}

    wrong.close()
    successor = join(seat=wrong.seat)
    group.run(successor, survivor)
    assert views(successor, survivor) == {(survivor.seat, frozenset({successor.seat, survivor.seat}))}
    group.run(successor)
    assert views(successor) == {(successor.seat, frozenset({successor.seat}))}


def test_a_member_whose_clock_comes_right_again_rejoins(group):
    a, b = group.join(), group.join()
    group.offsets[a] = 10**6
    group.run(a, b)
    assert views(b) == {(1, frozenset({1}))}
    group.offsets[a] = 0
    group.run(a, b)
    assert views(a, b) == {(1, frozenset({0, 1}))}


@pytest.mark.slow
def test_freezegun_does_not_reach_the_monitors_clock(name):
    with Monitor(name, 1, **PATIENT) as member, freeze_time("2100-01-01"):
        member.step()
    assert 0 < open_named(name).registers.cast("Q")[0] <= time.monotonic_ns() // 1000


@pytest.mark.slow
@pytest.mark.parametrize("order", [1, -1], ids=["patch first", "import first"])
@pytest.mark.parametrize(
    "patch", ["import gevent.monkey; gevent.monkey.patch_all()", "import eventlet; eventlet.monkey_patch()"]
)
def test_green_threads_that_never_yield_stop_no_beat(name, patch, order):
    head = [
        "import warnings; warnings.simplefilter('ignore')",
        *[patch, "from shmcons import Monitor"][::order],
    ]
    body = """
import queue, sys
steps, heard = [], queue.Queue()
with Monitor(sys.argv[1], 2, delta=600, predicates={"counted": lambda: steps.append(1)}) as monitor:
    monitor.on_leader(heard.put)
    while len(steps) < 5:
        pass
    print(heard.get())
print(heard.get_nowait())
"""
    assert python("\n".join([*head, body]), name) == "0\nNone\n"


async def _coroutine(*_):
    pass


class _AsyncCallable:
    async def __call__(self, *_):
        pass


@pytest.mark.parametrize("function", [_coroutine, partial(_coroutine), _AsyncCallable()])
def test_an_async_callback_or_predicate_is_refused(name, function):
    with pytest.raises(TypeError, match="predicate 'up' is async"):
        Monitor(name, 1, predicates={"up": function})
    assert not file_of(name).exists()
    with Monitor(name, 1, **PATIENT) as member, pytest.raises(TypeError, match="callback is async"):
        member.on_leader(function)


def test_a_plain_function_that_returns_a_coroutine_is_no_better(name, caplog):
    with pytest.raises(TypeError, match="async"):
        Monitor(name, 1, predicates={"up": lambda: _coroutine()})
    with Monitor(name, 1, **PATIENT) as member:
        member.on_leader(lambda leader: _coroutine())
        member.step()
        assert "TypeError: a callback is async" in caplog.text


def test_exiting_in_a_callback_or_a_predicate_ends_no_thread(name, caplog):
    steps, heard = [], []

    def exit_later():
        steps.append(1)
        return len(steps) == 1 or sys.exit()

    with Monitor(name, 1, delta=600, predicates={"up": exit_later}) as member:
        member.on_leader(sys.exit)
        member.on_leader(heard.append)
        eventually(lambda: heard and len(steps) > 3)
    eventually(lambda: heard == [0, None])
    assert "callback raised" in caplog.text and "counts as false" in caplog.text


def test_a_member_that_cannot_step_leaves_and_says_why(name, caplog):
    heard = []
    with Monitor(name, 2, delta=600) as member:
        member.on_leader(heard.append)
        eventually(lambda: heard)
        open_named(name).registers.cast("Q")[member._plan.link(1, 0).start] = 1 << 40
        eventually(lambda: heard == [0, None] and "has left its group" in caplog.text)
        assert not is_held(open_named(name), 0)
        with pytest.raises(BlockError, match=r"has left its group.*damaged"):
            member.leader()


def test_closing_tells_a_leaders_listener_and_no_followers(name):
    leader, follower, heard = Monitor(name, 2, **PATIENT), Monitor(name, 2, **PATIENT), ([], [])
    for member in leader, follower:
        member.on_leader(heard[member.seat].append)
        member.step()
    follower.close(), leader.close(), leader.close()
    assert heard == ([0, None], [0])


def test_a_listener_hears_of_a_term_that_it_missed_while_frozen(group):
    frozen, other, heard = group.join(), group.join(), []
    frozen.on_leader(heard.append)
    group.run(frozen, other)
    group.seconds += 5  # everybody pauses, so nobody else leads
    group.run(frozen, seconds=0.02)
    other.close()
    group.run(frozen)
    assert heard == [0]

    with group.join() as other:
        group.run(other)
        assert other.leader() == other.seat
    group.run(frozen)
    assert [leader for leader in heard if leader != 1][:2] == [0, None] and heard[-1] == 0


def test_a_name_with_no_member_takes_new_settings(name):
    def join_and_die():
        kept = Monitor(name, 2, **PATIENT)
        os.kill(os.getpid(), signal.SIGKILL)
        return kept

    with Child(join_and_die) as old:
        assert old.was_struck()
    with Monitor(name, 5, seat=4, **PATIENT), Monitor(name, 5, **PATIENT):
        with pytest.raises(BlockError, match="procs=5, not procs=2; settings can change once"):
            Monitor(name, 2, **PATIENT)
        assert open_named(name).header.settings["procs"] == 5


@pytest.mark.slow
def test_a_joiner_overtaken_at_any_line_by_new_settings_never_splits_the_group(name):
    def replace():
        with suppress(BlockError):
            members.append(Monitor(name, 3, **PATIENT))

    members, winners = [], set()
    Monitor(name, 2, **PATIENT).close()
    for outcome in at_every_line(replace, partial(Monitor, name, 2, **PATIENT)):
        (member,) = members + ([outcome] if isinstance(outcome, Monitor) else [])
        assert member._block.has_name()
        winners.add(member._plan.procs)
        member.close()
        members.clear()
        Monitor(name, 2, **PATIENT).close()
    assert winners == {2, 3}


@pytest.mark.slow
def test_workers_redeployed_together_form_one_group(name):
    kept = []

    def join():
        kept.append(Monitor(name, 4, **PATIENT))
        return kept[0]._block.header.id

    for _ in range(5):
        Monitor(name, 2, **PATIENT).close()
        assert len(set(together([join] * 4))) == 1


def test_a_stopped_replacer_is_named(name, monkeypatch):
    Monitor(name, 2, **PATIENT).close()
    monkeypatch.setattr(unpatched.time, "sleep", lambda _: None)
    with Claim(open_named(name)) as claim, pytest.raises(SeatError, match="new settings has stopped"):
        assert claim.take_all()
        Monitor(name, 2, **PATIENT)
