"""The reader of frames works on this Python, and a reader that is wrong is found out before it is used."""

import sys

import pytest

import shmcons
from shmcons.checker.fingerprint import frames
from shmcons.checker.fingerprint.self_test import can_read_frames


@pytest.fixture
def retested():
    can_read_frames.cache_clear()
    yield
    can_read_frames.cache_clear()


def test_this_python_is_read():
    assert can_read_frames()
    assert shmcons.check(shmcons.examples.Peterson).states < 100


@pytest.mark.parametrize("items", [[0, 0, 0], (0, 0, 0), "000", b"000", range(3), {0: 0, 1: 0, 2: 0}])
def test_the_laps_of_a_loop_are_told_apart(items):
    def program(port):
        for _ in items:
            port.load(0)
        return "done"

    assert shmcons.explore([program], 1).outcomes == {(("done",), (0,))}


def shifted(monkeypatch):
    monkeypatch.setitem(frames._ENTRIES, sys.version_info[:2], frames._ENTRIES[sys.version_info[:2]] - 8)


def unknown(monkeypatch):
    monkeypatch.delitem(frames._ENTRIES, sys.version_info[:2])


def blind_to_a_loops_place(monkeypatch):
    objects = frames.objects
    hidden = lambda each: isinstance(each, int) or hasattr(each, "__next__")  # noqa: E731
    monkeypatch.setattr(frames, "objects", lambda found: [hidden(one) or one for one in objects(found)])


def wrong_about_sets(monkeypatch):
    monkeypatch.setattr(frames, "set_counts", lambda members: (0, 0, 0))


@pytest.mark.parametrize("spoil", [shifted, unknown, blind_to_a_loops_place, wrong_about_sets])
def test_a_wrong_reader_gives_way_to_histories_and_the_reason_says_so(spoil, monkeypatch, retested):
    spoil(monkeypatch)
    assert not can_read_frames()
    found = shmcons.check(shmcons.examples.Peterson, max_states=500)
    assert found.verdict == "incomplete"
    assert "cannot read the frames of this Python" in found.reason
