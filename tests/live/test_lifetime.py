"""However a run ends, it leaves no process and no block."""

import os
import signal
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from support import COMMAND, ROOT, eventually, needs_linux

pytestmark = [pytest.mark.slow, needs_linux]  # they look at /dev/shm

ENDLESS = "--procs=2", "--hogs=1", "--stop=1", "--no-trace", "--protocol=protocols.faulty_protocols:Endless"


def blocks_of(processes):
    paths = set()
    for process in processes:
        with suppress(psutil.Error):
            paths |= {each.path for each in process.memory_maps() if each.path.startswith("/dev/shm/")}
    return {Path(path.removesuffix(" (deleted)")) for path in paths}


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def has_a_stopped_worker(process):
    return any(each.status() == psutil.STATUS_STOPPED for each in process.children(True))


@contextmanager
def started(*line, **options):
    with psutil.Popen(line, cwd=ROOT / "tests", stderr=subprocess.PIPE, text=True, **options) as running:
        try:
            yield running
        finally:
            with suppress(psutil.NoSuchProcess):
                running.kill()


@pytest.mark.parametrize(
    ("victims", "ending", "status"),
    [
        (["command"], signal.SIGKILL, -9),
        (["command"], signal.SIGINT, 130),
        (["launcher"], signal.SIGKILL, 3),
        (["launcher", "command"], signal.SIGKILL, -9),
    ],
    ids=str,
)
def test_however_the_command_ends_nothing_is_left(portable, victims, ending, status):
    with started(*COMMAND, *ENDLESS, *["--portable"] * portable) as running:
        eventually(lambda: has_a_stopped_worker(running))
        family, processes = running.children(True), {"command": running, "launcher": running.children()[0]}
        blocks = blocks_of(family)
        assert len(family) >= 5 and blocks and not any(map(Path.exists, blocks))  # they have no name to leave
        for number in signal.SIGSTOP, ending, signal.SIGCONT:  # so that neither clears up after the other
            for victim in victims:
                with suppress(psutil.NoSuchProcess):
                    processes[victim].send_signal(number)
        assert running.wait(30) == status
        eventually(lambda: all(map(has_ended, family)))
        assert "Traceback" not in running.stderr.read()


@pytest.mark.parametrize("victim", ["command", "launcher"])
def test_a_kill_while_the_blocks_still_have_names_leaves_none(victim, tmp_path):
    (tmp_path / "slow.py").write_text("""if True:
        import sys, time, shmcons
        class Slow(shmcons.Algorithm):
            def __init__(self, procs, layout):
                layout.add("WORD", 1)
                if "shmcons.live.portable.worker" in sys.orig_argv[3]:
                    print("attached", flush=True)
                    time.sleep(100)
            def process(self, port, seat): pass
    """)
    line = *COMMAND, "--procs=1", "--portable", "--protocol=slow:Slow"
    with started(*line, env={**os.environ, "PYTHONPATH": str(tmp_path)}) as running:
        assert running.stderr.readline() == "attached\n"
        family = running.children(True)
        blocks = blocks_of(family)
        assert len(blocks) == 2 and all(each.exists() and len(each.name) < 31 for each in blocks)
        (running if victim == "command" else running.children()[0]).kill()
        eventually(lambda: all(map(has_ended, family)) and not any(map(Path.exists, blocks)))


def test_a_fork_of_the_caller_keeps_no_run_alive(portable):
    program = f"""if True:
        import os, sys, shmcons
        def fork_once(label, *_, forked=[]):
            if label == "agreeing" and not forked:
                forked.append(os.fork())
                if not forked[0]:
                    sys.stdin.read()
                    os._exit(0)
                print(forked[0], file=sys.stderr)
        protocol = "protocols.faulty_protocols:Endless"
        shmcons.run(procs=1, protocol=protocol, trace=False, progress=fork_once, portable={portable})
    """
    with started(sys.executable, "-c", program, stdin=subprocess.PIPE) as running:
        fork = int(running.stderr.readline())
        family = [each for each in running.children(True) if each.pid != fork]
        running.kill()
        eventually(lambda: all(map(has_ended, family)))
        assert len(family) >= 3 and not has_ended(psutil.Process(fork))


def test_one_survivor_of_64_decides_among_hogs_with_few_descriptors(portable):
    program = f"""if True:
        import resource, psutil, shmcons
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 1000))
        family = set()
        def look(label, *_):
            if label == "agreeing" and not family:
                family.update(psutil.Process().children(True))
        faults = dict(hogs=8, kill=32, stop=31)
        report = shmcons.run(procs=64, **faults, timeout=170, progress=look, portable={portable})
        left = sum(map(psutil.Process.is_running, family))
        print(*(each["fault"] for each in report.attempts), report.portable, left)
    """
    *faults, kind, left = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert (Counter(faults), kind, left) == ({"kill": 32, "stop": 31, "None": 1}, str(portable), "0")
