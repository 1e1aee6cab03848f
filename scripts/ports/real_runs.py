"""Try real runs with portable workers, as macOS and Windows have them. With --quick, only a few workers."""

import os
import platform
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil
from trying import command, command_json, passed

import shmcons
from shmcons.live.resources import HAS_NICENESS, pinnable_cpus

ALGORITHMS = """
import shmcons

class Counter(shmcons.Algorithm):
    atomics = True

    def __init__(self, procs, layout):
        self.count = layout.add("COUNT", 1)

    def process(self, port, seat):
        return max(port.fetch_add(self.count[0], 1) for _ in range(20_000))

class Ancestry(Counter):
    def process(self, port, seat):
        import psutil, sys
        port.load(self.count[0])
        return "portable.launcher" in " ".join(psutil.Process().parent().cmdline()), sys.prefix

class Endless(Counter):
    max_steps, typical_steps = 1 << 60, 10

    def process(self, port, seat):
        while True:
            port.store(self.count[0], 1)
            if port.raw.steps == 1000:
                print("running", flush=True)
"""


def check_everyone_decides(procs: int) -> None:
    report = command_json("--procs", procs, "--timeout", 400)
    assert report["portable"] and report["decisions"] == [report["value"]] * procs, report["decisions"]
    assert report["work"] == sum(each["loads"] + each["stores"] for each in report["regions"].values())
    passed(
        f"{procs} processes agreed, with an overlap of {report['overlap']}, on the {report['engine']} engine"
    )


def check_ancestry() -> None:
    """Under a venv's redirector, a stop would strike that and leave the worker running."""
    assert shmcons.run(protocol="algorithms:Ancestry", procs=1).results == [(True, sys.prefix)]
    passed("a worker is the launcher's own child, and has its environment")


def check_faults() -> None:
    faults = "--kill", 1, "--stop", 1, "--restart", 1, "--hogs", 1, "--seed", 1
    report = command_json("--procs", 4, *faults, "--resume", "--html", "run.html")
    struck = Counter(each["fault"] for each in report["attempts"] if each["fault"])
    assert struck == {"kill": 1, "stop": 1, "restart": 1}, struck
    assert Counter(report["decisions"]) == {report["value"]: 3, None: 1}, report["decisions"]
    assert "<script" in Path("run.html").read_text("utf-8")
    passed("a kill, a stop with a resumption, a restart and a hog, with a trace and its page")


def check_one_survivor() -> None:
    report = command_json("--procs", 64, "--hogs", 8, "--kill", 32, "--stop", 31, "--timeout", 400)
    assert Counter(report["decisions"]) == {report["value"]: 1, None: 63}, report["decisions"]
    passed("one of 64 decided among 8 hogs, 32 kills and 31 stops")


def check_library() -> None:
    program = "import shmcons; print(shmcons.consensus([1, 1]))"  # with no guard
    Path("program.py").write_text(program)
    done = subprocess.run([sys.executable, "program.py"], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("1\n", ""), done
    report = shmcons.run(protocol="algorithms:Counter", procs=2, yield_every=0)
    assert (report.memory["COUNT"][0], max(report.results), report.hotness) == (40_000, 39_999, 40_000)
    passed("consensus from a script, and 40,000 traced atomic additions of which none was lost")


def check_stress(runs: int) -> None:
    for protocol in "gossip", "shmcons.examples:TicketLock":
        found = command_json("stress", "--protocol", protocol, "--procs", 3, "--runs", runs, "--seed", 0)
        assert (found["runs"], found["failure"], found["portable"]) == (runs, None, True), found
        assert bool(found["faulted_runs"]) == (protocol == "gossip")
    passed(f"stress: {runs} runs each of a protocol and of a lock")


def check_sweep() -> None:
    flags = (
        "--procs",
        2,
        "--protocol",
        "gossip",
        "--schedule",
        "os,lockstep",
        "--seeds",
        1,
        "--out",
        "rows.csv",
    )
    assert [row["schedule"] for row in command_json("sweep", *flags)["rows"]] == ["os", "lockstep"]
    assert len(Path("rows.csv").read_text().splitlines()) == 3
    passed("a sweep with a real run and a simulated one")


def check_doctor() -> None:
    found = command_json("doctor")
    assert found["portable"] and found["sound"] is not False and found["room_for"] >= 8, found
    passed(f"doctor: {found['store_buffering']}, and {found['message_passing']['trials']:,} messages")


def check_flags() -> None:
    cpus = pinnable_cpus()
    for flag, value, is_honoured in ("--cpus", [(cpus or [0])[0]], bool(cpus)), ("--nice", [], HAS_NICENESS):
        done = command("--procs", 1, flag, *value, status=0 if is_honoured else 2)
        assert is_honoured or (flag in done.stderr and done.stderr.count("\n") == 1), done.stderr
        passed(f"{flag} is {'honoured' if is_honoured else 'refused by name'}")


def check_nothing_is_left(victims: str) -> None:
    flags = "--procs=3", "--stop=1", "--hogs=1", "--no-trace", "--protocol=algorithms:Endless"
    with psutil.Popen([sys.executable, "-m", "shmcons", *flags], stderr=subprocess.PIPE) as running:
        assert b"running" in running.stderr.readline()
        time.sleep(0.5)  # for the stop
        family = running.children(recursive=True)
        launcher = max(family, key=lambda each: len(each.children()))
        assert len(launcher.children()) >= 4
        for name, process in ("the command", launcher.parent()), ("the launcher", launcher):
            if name in victims:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        alive = psutil.wait_procs(family, 30)[1]
        assert not alive, alive
    passed(f"no process is left after a kill of {victims}")


def main() -> None:
    is_quick = "--quick" in sys.argv
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.chdir(folder)
        sys.path.append(folder)
        Path("algorithms.py").write_text(ALGORITHMS)
        check_ancestry()
        check_faults()
        check_library()
        check_stress(2 if is_quick else 8)
        check_sweep()
        check_doctor()
        check_flags()
        if not is_quick:
            check_everyone_decides(64)
            check_one_survivor()
            for victims in "the command", "the launcher", "the command and the launcher":
                check_nothing_is_left(victims)
    print(f"Real runs work on {sys.platform}, Python {platform.python_version()}.")


if __name__ == "__main__":
    main()
