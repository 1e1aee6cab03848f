import os
import resource
import runpy
import time
from types import SimpleNamespace

import pytest
from support import ROOT, command, command_json

from shmcons.blocks.seats import Claim
from shmcons.cli.main import main
from shmcons.live.resources import cpu_count
from shmcons.registers.port import Port
from shmcons.tools.doctor import litmus


@pytest.mark.skipif(cpu_count() < 2, reason="one core cannot reorder")
@pytest.mark.slow
def test_the_fence_forbids_reordering_and_no_word_is_torn():
    trials = unfenced = 0
    for _ in range(5):
        found = command_json("doctor")
        buffering, messages = found["store_buffering"], found["message_passing"]
        assert (buffering["fenced"], messages["reordered"], found["torn"]) == (0, 0, 0)
        sound = True if buffering["trials"] and messages["trials"] else None
        assert (found["sound"], found["engine"], found["handles_problem"]) == (sound, "compiled", None)
        trials, unfenced = trials + buffering["trials"], unfenced + buffering["unfenced"]
        if unfenced and messages["trials"]:
            break
    if not unfenced and trials < 100_000:
        pytest.skip("the machine is too busy to run the two sides at once")
    assert unfenced > 0, "a test that sees no reordering without the fence says nothing of the fence"


@pytest.mark.parametrize("lacking", ["O_TMPFILE", "exclusive locks"])
def test_a_sandbox_in_which_handles_cannot_work_is_named(lacking, monkeypatch, capsys):
    class Permissive(Claim):
        def take(self, seats):
            return 0

    if lacking == "O_TMPFILE":  # a kernel that does not know the flag sees a directory opened for writing
        monkeypatch.setattr("shmcons.blocks.named._O_TMPFILE", os.O_DIRECTORY)
    else:
        monkeypatch.setattr("shmcons.tools.doctor.linux_only.Claim", Permissive)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0})
    assert main(["doctor"]) == 3
    assert ("O_TMPFILE" if lacking == "O_TMPFILE" else "second holder") in capsys.readouterr().err


@pytest.mark.slow
def test_the_room_follows_a_ulimit():
    def limit():
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        resource.setrlimit(resource.RLIMIT_FSIZE, (64, 64))

    found = command_json("doctor", status=3, preexec_fn=limit)
    assert (found["limits"]["shm_bytes"], found["room_for"]) == (64, 0)


@pytest.mark.slow
def test_on_one_core_it_says_that_the_test_shows_nothing():
    def pin():
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

    done = command("doctor", preexec_fn=pin)
    assert done.returncode == 0
    assert "nothing" in done.stdout
    assert command_json("doctor", preexec_fn=pin)["sound"] is None


def test_a_flag_before_its_data_and_a_torn_word_are_counted():
    source = SimpleNamespace(
        **runpy.run_path(ROOT / "shmcons/tools/doctor/litmus.py")
    )  # compiled names are hidden
    port = Port(bytearray(8 * source.RESULTS))
    port.store(source.FLAG, 1)
    port.store(source.PATTERN, source.PATTERN_A >> 32 << 32 | source.PATTERN_B & 0xFFFFFFFF)
    litmus.receive_messages(port, 1, time.perf_counter_ns() + 10**10)
    assert [port.load(source.COUNTS + at) for at in range(3)] == [1, 1, 1]
