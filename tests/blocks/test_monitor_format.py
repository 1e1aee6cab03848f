"""Monitor blocks of an earlier release, and of releases that this one cannot know."""

import gzip
import json
from pathlib import Path

import pytest
from handles.agreement_support import file_of, fresh_name

from shmcons import BlockError, Monitor
from shmcons.blocks.named import open_named
from shmcons.handles.monitor import describe
from shmcons.protocols.timeliness.settings import monitor_settings, plan_of

STORED = Path(__file__).parent / "monitor_1"
SETTINGS = monitor_settings(2, 600, 0.02)

name = pytest.fixture(fresh_name)


@pytest.mark.parametrize("label", ["plain", "echoes", "faked-clock"])
def test_a_stored_monitor_is_joined_as_it_is(name, label):
    stored = json.loads((STORED / f"{label}.json").read_text())
    file_of(name).touch(0o600)
    file_of(name).write_bytes(gzip.decompress((STORED / f"{label}.gz").read_bytes()))
    block = open_named(name)
    first, second = (
        Monitor(name, seat=seat, thread=False, predicates={"up": lambda: True}, **stored["options"])
        for seat in (1, 2)
    )
    assert block.has_name()
    plan = first._plan
    regions = plan.scores, plan.clocks, plan.pings, plan.links, plan.ends, plan.cursors, plan.logs
    assert {region.name: [region.start, *region.shape] for region in regions} == stored["regions"]

    for origin in range(3):  # as if seat 1 had been there all along
        block.registers.cast("Q")[plan.cursors.start + 3 + origin] = 0
    assert first.receive() == [(seat, b"last words of seat %d" % seat) for seat in range(3)]
    assert first.broadcast(b"new") and second.receive() == [(1, b"new")]

    for member in (first, second) * 5:
        member.step()
    assert first.leader() == second.leader() is not None
    assert first.live() == second.live() >= {1, 2}
    if label == "faked-clock":
        assert first.live() == {1, 2} and first.leader() != 0


def test_members_run_the_recorded_sizes(name):
    sizes = SETTINGS | {"link_slots": 3, "log_words": 4}
    block = open_named(name, lambda: (sizes, plan_of(sizes).words))
    first, second = (Monitor(name, 2, delta=600, thread=False) for _ in range(2))
    for member in (first, second) * 5:
        member.step()
    assert block.has_name() and second.live() == {0, 1}
    assert [first.broadcast(b"8 bytes.") for _ in range(3)] == [True, True, False]


@pytest.mark.parametrize(
    ("settings", "missing_words"),
    [
        (SETTINGS | {"colour": "red"}, 0),
        ({key: value for key, value in SETTINGS.items() if key != "lazy"}, 0),
        (SETTINGS | {"link_slots": 0}, 0),
        (SETTINGS | {"procs": "2"}, 0),
        (SETTINGS, 1),
    ],
)
def test_settings_that_this_release_cannot_run_are_refused_and_left(name, settings, missing_words):
    block = open_named(name, lambda: (settings, plan_of(SETTINGS).words - missing_words))
    for use in lambda: Monitor(name, 2, delta=600), lambda: describe(block):
        with pytest.raises(BlockError, match="cannot run; upgrade"):
            use()
    assert block.has_name() and not any(block.registers)
