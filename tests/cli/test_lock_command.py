"""shmcons lock and shmcons once."""

import os
import pty
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
from handles.agreement_support import file_of, fresh_name, fresh_names
from handles.cell_support import has_ended, holder, state_of, stop
from support import COMMAND, command, command_json, eventually, refusal

from shmcons import Cell, Lease, once

name, names = pytest.fixture(fresh_name), pytest.fixture(fresh_names)


@contextmanager
def locking(name, script, *flags, verb="lock"):
    """The wrapper, and the first line that its shell script prints."""
    line = [*COMMAND, verb, name, *flags, "--", "sh", "-c", script]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(line, text=True, start_new_session=True, **pipes) as wrapper:
        try:
            yield wrapper, wrapper.stdout.readline().strip()
        finally:
            wrapper.kill()


@pytest.mark.slow
def test_the_command_gets_its_token_arguments_and_input_and_gives_its_status(name):
    script = 'cat; echo $SHMCONS_TOKEN "$@"; exit 7'
    lease = Lease(name)
    done = command("lock", name, "-n", "--", "sh", "-c", script, "sh", "--", "-n", input="in\n")
    assert (done.returncode, done.stderr) == (7, "")
    assert done.stdout == f"in\n{state_of(name)['last_token']} -- -n\n"
    assert state_of(name)["holder"] is None
    lease.close()
    assert command("lock", name, "true").returncode == 0 and not file_of(name).exists()


@pytest.mark.slow
@pytest.mark.parametrize(("program", "status"), [("no-such-program", 127), ("", 127), ("/dev/null", 126)])
def test_a_command_that_cannot_run_gives_the_shells_status(name, program, status):
    assert f"cannot run {program}" in refusal("lock", name, "--", program, status=status)


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags", [[], ["--timeout", "-1", "true"], ["--frozen-after", "soon", "true"]], ids=str
)
def test_bad_input_makes_no_block(name, flags):
    refusal("lock", name, *flags)
    assert not file_of(name).exists()


@pytest.mark.slow
def test_a_held_lease_turns_the_command_away(name):
    with holder(name) as child:
        assert f"held by pid {child.pid}" in refusal("lock", name, "-n", "--", "echo", "ran", status=3)
        done = command("lock", "--timeout", 0.05, "-E", 0, name, "echo", "ran")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.slow
def test_signals_are_passed_on(name):
    script = "trap 'echo heard' HUP; echo ready; while :; do sleep 0.02; done"
    with locking(name, script) as (wrapper, _):
        wrapper.send_signal(signal.SIGHUP)
        assert wrapper.stdout.readline() == "heard\n"
        wrapper.terminate()
        assert wrapper.wait() == 128 + signal.SIGTERM


@pytest.mark.slow
def test_ctrl_c_at_a_terminal_arrives_once(name):
    source = """if True:
        from signal import *
        pthread_sigmask(SIG_BLOCK, [SIGINT])
        print(input("ready"), flush=True)
        sigwaitinfo([SIGINT])
        raise SystemExit(6 if sigtimedwait([SIGINT], 0.3) else 5)
    """
    pid, terminal = pty.fork()
    if pid == 0:
        os.execv(sys.executable, [*COMMAND, "lock", name, "--", sys.executable, "-c", source])
    screen = b""
    for awaited, count, keys in (b"ready", 1, b"typed\n"), (b"typed", 2, b"\3"):
        while screen.count(awaited) < count:
            screen += os.read(terminal, 100)
        os.write(terminal, keys)
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 5
    os.close(terminal)


@pytest.mark.slow
def test_the_command_dies_with_a_killed_wrapper(name):
    with locking(name, "echo $$; exec sleep 600") as (wrapper, pid):
        wrapper.kill()
        eventually(lambda: has_ended(pid))


@pytest.mark.slow
@pytest.mark.parametrize("frozen", ["wrapper", "command"])
def test_a_lost_lease_ends_the_command_and_its_orphans(name, frozen):
    script = "echo $$ $(sleep 600 >/dev/null & echo $!); exec sleep 600"
    with locking(name, script, "--frozen-after", "0.1") as (wrapper, line):
        os.kill(wrapper.pid if frozen == "wrapper" else int(line.split()[0]), signal.SIGSTOP)
        with Lease(name).acquire(timeout=30):
            wrapper.send_signal(signal.SIGCONT)
            assert wrapper.wait() == 3
        assert "another has taken the lease" in wrapper.stderr.read()
        assert all(map(has_ended, line.split()))


@pytest.mark.slow
def test_once_records_only_a_success(name):
    runs = [command("once", name, "--", "sh", "-c", f"echo ran; exit {status}") for status in (4, 0, 5)]
    assert [(run.returncode, run.stdout) for run in runs] == [(4, "ran\n"), (0, "ran\n"), (0, "")]
    assert once(name, lambda: "again") is None


@pytest.mark.slow
def test_once_waits_for_the_runner_and_takes_over_from_a_killed_one(name):
    with locking(name, "echo ready; exec sleep 600", verb="once"):
        assert "still held" in refusal("once", name, "-n", "--", "true", status=3)
    assert command("once", name, "--", "echo", "second").stdout == "second\n"


@pytest.mark.slow
def test_signals_are_passed_on_after_a_takeover_from_a_frozen_holder(name):
    script = "trap 'exit 9' TERM; echo ready; while :; do sleep 0.02; done"
    with holder(name, 1) as child:
        stop(child)  # the wrapper keeps a thread that waits for this holder, which must take no signal
        with locking(name, script) as (wrapper, _):
            masks = [
                Path(f"/proc/{each.id}/status").read_text()
                for each in psutil.Process(wrapper.pid).threads()[1:]
            ]
            wrapper.terminate()
            assert wrapper.wait() == 9
    assert all(int(re.search(r"SigBlk:\s(\w+)", each)[1], 16) >> signal.SIGTERM - 1 & 1 for each in masks)


@pytest.mark.slow
def test_ls_inspect_and_rm_know_the_three_kinds(names):
    cell, lease, done = map(names, (" cell", " lease", " once"))
    Cell(cell, "secret default").update(lambda _: b"secret value")
    once(done, lambda: "secret result")
    with holder(lease, 10) as child:
        held = command_json("inspect", lease)["holder"]
        assert held["pid"] == child.pid and 0 <= held["last_beat"] < 10
        table = command("ls", env={**os.environ, "COLUMNS": "300"}).stdout
        rows = [next(row for row in table.splitlines() if each in row) for each in (cell, lease, done)]
        assert "version 1" in rows[0] and "done" in rows[2] and "secret" not in table
        assert f"pid {child.pid}, token {held['token']}, last beat" in rows[1]
        assert f"{held['token']}" in command("inspect", lease).stdout
        assert command_json("inspect", done)["value"] == "secret result"
        assert "secret value" in command("inspect", cell).stdout
        removal = command("rm", cell, lease, done)
    assert removal.returncode == 0 and f"pid {child.pid}" in removal.stderr
    assert not any(file_of(each).exists() for each in (cell, lease, done))
