"""Try an installed shmcons's simulator and checker. With --without-linux, the handles must refuse."""

import os
import platform
import subprocess
import sys
import tempfile
from fractions import Fraction
from pathlib import Path

from trying import command, command_json, passed

import shmcons
from shmcons import linux

COIN = """
import shmcons

class Coin(shmcons.Algorithm):
    def __init__(self, procs, layout):
        layout.add("UNUSED", 1)

    def process(self, port, seat):
        port.load(0)
        return port.below(3)

    def holds(self, results):
        return results[0] == results[1]
"""


def check_library() -> None:
    def store_then_load(mine: int):
        return lambda port: (port.store(mine, 1), port.load(1 - mine))[1]

    for memory, expected in ("sc", False), ("tso", True):
        found = shmcons.explore([store_then_load(0), store_then_load(1)], words=2, memory=memory)
        assert found.complete and any(results == (0, 0) for results, _ in found.outcomes) == expected

    assert shmcons.check(shmcons.examples.Peterson).verdict == "holds"
    assert shmcons.check(shmcons.examples.PetersonWithoutFence).verdict == "violated"
    assert shmcons.odds("coin:Coin").least == Fraction(1, 3)
    assert shmcons.attack("lean", procs=2, runs=3, seed=1).violation is None

    report = shmcons.simulate([1, 1, 1], protocol="gossip", seed=1, kill=1, save="library.replay")
    assert report.value == 1
    shmcons.replay("library.replay").to_html("library.html")
    assert "<script" in Path("library.html").read_text("utf-8")
    passed("explore, check, odds, attack, simulate and replay, as library calls")


def check_commands() -> None:
    outputs = "--save", "rün.replay", "--html", "run.html", "--plot", "run.png"
    Path("run.html").write_text("an earlier page")
    report = command_json("simulate", "--inputs", "000", "--protocol", "conciliator", "--seed", 7, *outputs)
    assert report["decisions"] == [0, 0, 0]
    assert Path("run.png").read_bytes().startswith(b"\x89PNG")
    assert "<script" in Path("run.html").read_text("utf-8")
    assert "store" in command("replay", "rün.replay").stdout
    assert "Agreed on" in command("simulate", "--procs", 2, "--schedule", "lockstep").stdout

    broken = "--protocol", "shmcons.examples:PetersonWithoutFence", "--save", "broken.replay"
    command("check", *broken, status=1)
    command("replay", "broken.replay", "--html", "broken.html")
    assert "holds" in command("check", "--protocol", "lean", "--procs", 2, "--quick").stdout
    assert "1/3" in command("odds", "--protocol", "coin:Coin").stdout
    assert command_json("attack", "--protocol", "lean", "--procs", 2, "--runs", 3)["violation"] is None
    assert "simulate" in command("--help").stdout
    assert shmcons.__version__ in command("--version").stdout
    passed("simulate, replay, check, odds and attack, as commands, with --save, --html and --plot")


def check_a_reader_that_leaves() -> None:
    line = [sys.executable, "-m", "shmcons", "replay", "library.replay"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
    passed("a closed pipe is no error")


def check_refusals() -> None:
    commands = linux.LINUX_COMMANDS
    for name in commands:
        done = command(name, status=3)
        (line,) = done.stderr.splitlines()
        assert "needs Linux" in line and not done.stdout, line

    names = "Agreement Cell Consensus Lease Monitor decide names once once_async remove"
    calls = [getattr(shmcons, name) for name in names.split()]
    for call in *calls, shmcons.Cell[int], shmcons.Consensus.nbytes:
        try:
            call(2)
        except shmcons.IncompleteError as error:
            assert "needs Linux" in str(error)
        else:
            raise AssertionError(f"{call} did not refuse")
    passed(f"{len(commands)} commands and {len(calls)} names refuse in one line")


def main() -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.chdir(folder)
        sys.path.append(folder)
        Path("coin.py").write_text(COIN)
        check_library()
        check_commands()
        check_a_reader_that_leaves()
        if "--without-linux" in sys.argv:
            check_refusals()
    print(f"The simulator and the checker work on {sys.platform}, Python {platform.python_version()}.")


if __name__ == "__main__":
    main()
