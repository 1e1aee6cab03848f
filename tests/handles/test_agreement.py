import gc
import itertools
import multiprocessing
import os
import pickle
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from claims.contests import contest_time
from handles.agreement_support import (
    Child,
    before_line,
    close_shortcut,
    file_of,
    fresh_name,
    python,
    resources,
    results_of,
    stopped_in_seat,
    struck_at,
    together,
)

from shmcons import Agreement, BlockError, Decision, SeatError, decide
from shmcons.blocks.named import open_named
from shmcons.blocks.seats import Claim, is_held
from shmcons.handles.agreement.plan import new_plan
from shmcons.protocols.binary.registry import BUILT_IN

name = pytest.fixture(fresh_name)


def propose(name, value, **settings):
    with Agreement(name, **settings) as agreement:
        return agreement.propose(value)


def assert_one_winner(decisions, proposals):
    (winner,) = [index for index, decision in enumerate(decisions) if decision.won]
    assert [decision.value for decision in decisions] == [proposals[winner]] * len(decisions)


def test_the_first_value_stands(name):
    with Agreement(name) as agreement:
        assert agreement.peek() is None
        assert agreement.propose("first") == Decision("first", won=True)
        assert agreement.propose("first") == agreement.propose(2) == agreement.peek() == ("first", False)
    assert decide(name, "third") == "first"


def test_values_keep_their_types_and_slots_are_independent(name):
    values = [None, False, 0, 0.0, "", b"", "0", b"0", [], {"port": [1, None]}, "é" * 2048, bytes(range(256))]
    with Agreement(name, slots=len(values), procs=2) as agreement:
        for slot, value in enumerate(values):
            assert agreement.peek(slot) is None
            assert agreement.propose(value, slot).won
        assert ascii([agreement.propose("late", slot).value for slot in range(len(values))]) == ascii(values)


def test_a_new_block_has_the_defaults(name):
    decide(name, 1)
    settings = open_named(name).header.settings
    defaults = {"procs": 64, "slots": 1, "max_bytes": 4096, "protocol": "conciliator"}
    assert {key: settings[key] for key in defaults} == defaults


@pytest.mark.parametrize(("seats", "default"), [(64, "conciliator"), (160, "gossip")])
def test_the_default_protocol_ends_a_contest_of_all_seats_soonest(seats, default):
    times = {each: contest_time(each, seats, seats, seed=0) for each in ("conciliator", "gossip")}
    assert new_plan({"procs": seats}).binary.name == default == min(times, key=times.get)


@pytest.mark.parametrize(
    ("key", "first", "other"),
    [("procs", 3, 64), ("slots", 2, 1), ("max_bytes", 9, 4096), ("protocol", "lean", "aumann-bender")],
)
def test_none_adopts_a_setting_and_a_contradiction_names_both(name, key, first, other):
    assert decide(name, 1, **{key: first}) == decide(name, 2) == decide(name, 3, **{key: first}) == 1
    with pytest.raises(BlockError, match=f"{key}={first!r}, not {key}={other!r}"):
        Agreement(name, **{key: other})


def test_a_refused_proposal_writes_nothing_however_late_it_comes(name):
    with Agreement(name, max_bytes=4) as agreement:
        for _ in range(2):
            before = file_of(name).read_bytes()
            for error, cause, arguments in [
                (ValueError, "5 bytes, and max_bytes is 4", ["12345"]),
                (ValueError, "6 bytes", ["ééé"]),
                (TypeError, "tuple", [(1,)]),
                (ValueError, "nan", [float("nan")]),
                (ValueError, "slot", [1, 1]),
                (ValueError, "slot", [1, -1]),
                (ValueError, "slot", [1, 2**70]),
                (TypeError, "slot", [1, "0"]),
            ]:
                with pytest.raises(error, match=cause):
                    agreement.propose(*arguments)
            assert file_of(name).read_bytes() == before
            assert agreement.propose(b"1234").value == b"1234"


@pytest.mark.parametrize(
    ("error", "cause", "value", "options"),
    [
        (TypeError, "tuple", (1,), {}),
        (ValueError, "max_bytes", "x" * 4097, {}),
        (ValueError, "procs", 1, {"procs": 0}),
        (TypeError, "slots", 1, {"slots": 1.5}),
        (ValueError, "limit", 1, {"slots": 10**30}),
        (ValueError, "limit", 1, {"slots": 10**6, "max_bytes": 1}),
        (ValueError, "choose from", 1, {"protocol": "os:system"}),
        (ValueError, "timeout", 1, {"timeout": -1}),
        (ValueError, "timeout", 1, {"timeout": 10**400}),
        (TypeError, "timeout", 1, {"timeout": "1"}),
        (BlockError, "no block named", 1, {"create": False}),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_refused_decide_creates_no_block(name, error, cause, value, options):
    with pytest.raises(error, match=cause):
        decide(name, value, **options)
    assert not file_of(name).exists()


@pytest.mark.slow
@pytest.mark.parametrize("protocol", BUILT_IN)
@pytest.mark.parametrize("procs", [1, 3, 64])
def test_a_contest_among_more_callers_than_seats_has_one_winner(name, protocol, procs):
    Agreement(name, procs=procs, protocol=protocol).close()
    close_shortcut(name)
    assert_one_winner(together([partial(propose, name, value) for value in range(8)]), range(8))


@pytest.mark.slow
def test_racing_creators_with_equal_values_have_one_winner(name):
    for _ in range(8):
        assert_one_winner(together([partial(propose, name, "same")] * 6), ["same"] * 6)
        file_of(name).unlink()


@pytest.mark.slow
@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_a_handle_goes_to_workers(name, method):
    with Agreement(name) as agreement:
        calls = [partial(agreement.propose, value) for value in range(3)]
        assert_one_winner(results_of(multiprocessing.get_context(method), calls), range(3))


def test_threads_share_a_handle(name):
    threads, slots = 6, 30
    barrier = threading.Barrier(threads)

    def take_turns(value):
        return [(barrier.wait(), agreement.propose(value, slot))[1] for slot in range(slots)]

    with Agreement(name, procs=4, slots=slots) as agreement, ThreadPoolExecutor(threads) as pool:
        close_shortcut(name)
        for decisions in zip(*pool.map(take_turns, range(threads)), strict=True):
            assert_one_winner(decisions, range(threads))


def test_a_caller_without_a_seat_times_out_and_writes_nothing(name):
    with stopped_in_seat(partial(propose, name, "stopped", procs=1)) as holder:
        before = file_of(name).read_bytes()
        for timeout in 0, 0.05:
            with pytest.raises(SeatError, match=f"stayed held for {timeout} s"):
                decide(name, "impatient", timeout=timeout)
        assert file_of(name).read_bytes() == before
        assert holder.result() == ("stopped", True)


@pytest.mark.parametrize("news", ["a seat", "a decision"])
def test_a_caller_without_a_seat_keeps_looking(name, news, monkeypatch):
    with (
        stopped_in_seat(partial(propose, name, "holder", procs=1)) as holder,
        Claim(open_named(name)) as claim,
    ):

        def while_it_sleeps(_):
            if news == "a seat":
                holder.kill()
            else:
                holder.result()
                assert claim.take([0]) == 0

        monkeypatch.setattr("time.sleep", while_it_sleeps)
        assert propose(name, "waiter") == (("waiter", True) if news == "a seat" else ("holder", False))
        assert propose(name, "late", timeout=0).won is False


@pytest.mark.slow
@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "stopped"])
def test_a_caller_struck_at_any_line_delays_nobody(name, fault):
    settings = {"procs": 2, "timeout": 0}  # so any wait is an error
    decide(name, "fills the caches, so that every victim runs the same lines", **settings)
    found, outcomes = set(), set()
    for line in itertools.count(1):
        file_of(name).unlink()
        with struck_at(line, fault, partial(propose, name, "victim", **settings)) as victim:
            if not victim.was_struck():
                break
            found.add(file_of(name).exists())
            mine = propose(name, "survivor", **settings)
            assert mine in [("survivor", True), ("victim", False)]
            if fault == signal.SIGSTOP:
                assert victim.result() == (mine.value, not mine.won)
        assert decide(name, "late") == mine.value
        outcomes.add(mine.value)
    assert found == {False, True}  # some were struck while creating the block
    assert outcomes == {"victim", "survivor"}


@pytest.mark.slow
def test_ctrl_c_at_any_line_leaves_the_seat_free(name):
    def press():
        raise KeyboardInterrupt

    def interrupt_then_propose(agreement, block, line):
        try:
            with before_line(line, press):
                return agreement.propose("interrupted")
        except KeyboardInterrupt:
            assert not is_held(block, 0)  # while the traceback still keeps the call's frames
        return agreement.propose("next")

    outcomes = []
    while ("interrupted", True) not in outcomes:
        with Agreement(name, procs=1, timeout=0) as agreement:
            attempt = partial(interrupt_then_propose, agreement, open_named(name), len(outcomes) + 1)
            agreement.remove()
            outcomes.append(Child(attempt).result())
    assert set(outcomes[:-1]) == {("next", True), ("interrupted", False)}


def test_after_remove_open_handles_keep_the_old_decision(name):
    with Agreement(name) as old:
        old.propose("old")
        old.remove()
        assert decide(name, "new") == "new"
        assert old.propose("other").value == "old"
        old.remove()  # the name is now another block's
    old.remove()
    assert decide(name, "later") == "new"


def test_a_removed_block_still_decides_among_its_handles(name):
    with Agreement(name) as first, Agreement(name) as second:
        first.remove()
        assert [first.propose(1), second.propose(2)] == [(1, True), (1, False)]
    assert not file_of(name).exists()


def test_a_closed_handle_can_only_remove(name):
    with Agreement(name) as agreement:
        pass
    for use in agreement.peek, partial(agreement.propose, 1), partial(pickle.dumps, agreement):
        with pytest.raises(BlockError, match="closed"):
            use()
    agreement.remove()
    assert not file_of(name).exists()


def test_closing_does_not_pull_the_block_from_under_a_call(name):
    agreement = Agreement(name)
    with before_line(1, agreement.close, sys.modules["shmcons.protocols.values.reduction"].__file__):
        assert agreement.propose(1) == (1, True)
    assert "closed" in repr(agreement)


def test_a_pickle_belongs_to_one_block(name):
    with Agreement(name) as agreement:
        pickled = pickle.dumps(agreement)
        assert pickle.loads(pickled).propose(1) == (1, True)
        agreement.remove()
    with pytest.raises(BlockError, match="gone"):
        pickle.loads(pickled)
    assert not file_of(name).exists()
    decide(name, 2)
    with pytest.raises(BlockError, match="gone"):
        pickle.loads(pickled)


@pytest.mark.slow
def test_a_decision_outlives_its_callers_who_print_nothing_and_import_little(name):
    source = """if True:
        import sys, shmcons
        kept_open = shmcons.Agreement(sys.argv[1])
        print(shmcons.decide(sys.argv[1], sys.argv[2]), {"numpy", "rich", "psutil"} & set(sys.modules))
    """
    assert python(source, name, "first") == python(source, name, "second") == "first set()\n"
    with Child(lambda: (decide(name, "third"), os.kill(os.getpid(), signal.SIGKILL))) as killed:
        assert killed.was_struck()
    assert decide(name, "fourth") == "first"


@pytest.mark.slow
def test_ten_thousand_names_leak_nothing(name):
    gc.collect()
    before = resources()
    names = [f"{name} {index}" for index in range(10_000)]
    gc.disable()  # references alone must free them
    try:
        for index, each in enumerate(names):
            with Agreement(each, procs=2, max_bytes=8, protocol="conciliator") as agreement:
                assert agreement.propose(index) == (index, True)
                agreement.remove()
        assert resources() == before
    finally:
        gc.enable()
    assert not any(file_of(each).exists() for each in names)
