import os
import runpy
import time
from types import SimpleNamespace

import pytest
from support import ROOT, command, command_json

from shmcons.live import litmus
from shmcons.registers.port import Port


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="one core cannot reorder")
def test_the_fence_forbids_reordering_and_no_word_is_torn():
    found = command_json("doctor")
    assert found["store_buffering"]["trials"] > 0 < found["message_passing"]["trials"]
    assert (found["store_buffering"]["fenced"], found["message_passing"]["reordered"], found["torn"]) == (
        0,
        0,
        0,
    )
    assert (found["sound"], found["engine"]) == (True, "compiled")


def test_on_one_core_it_says_that_the_test_shows_nothing():
    done = command("doctor", preexec_fn=lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]))
    assert done.returncode == 0
    assert "nothing" in done.stdout


def test_a_flag_before_its_data_and_a_torn_word_are_counted():
    source = SimpleNamespace(**runpy.run_path(ROOT / "shmcons/live/litmus.py"))  # compiled names are hidden
    port = Port(bytearray(8 * source.RESULTS))
    port.store(source.FLAG, 1)
    port.store(source.PATTERN, source.PATTERN_A >> 32 << 32 | source.PATTERN_B & 0xFFFFFFFF)
    litmus.receive_messages(port, 1, time.monotonic_ns() + 10**10)
    assert [port.load(source.COUNTS + at) for at in range(3)] == [1, 1, 1]
