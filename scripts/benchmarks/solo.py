"""One process deciding alone, beside a bare C loop of random loads."""

import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import Any

import shmcons
from benchmarks.spread import spread
from shmcons.protocols.binary.registry import DEFAULT, build
from shmcons.registers.port import Port
from shmcons.render.terminal import say, table

TRIALS = 7  # in each round, for each side


def measure(sizes: Sequence[int], rounds: int) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as directory:
        bare = Path(directory, "bare_loads")
        subprocess.run(["cc", "-O2", "-o", bare, Path(__file__).with_name("bare_loads.c")], check=True)
        return [_measure_size(procs, rounds, bare) for procs in sizes]


def _measure_size(procs: int, rounds: int, bare: Path) -> dict[str, Any]:
    steps, words, samples = _steps(procs), build(DEFAULT, procs, shmcons.Constants()).words, []
    for _ in range(rounds + 1):  # the sides take turns, and the first round is a warm-up
        ms, whole_ms = _time(procs, DEFAULT)
        sample = {"ms": ms, "ms_with_block": whole_ms, "ns_per_access": 1e6 * ms / steps}
        for protocol in "gossip", "tournament":
            sample[f"{protocol}_ms"], sample[f"{protocol}_ms_with_block"] = _time(procs, protocol)
        sample["bare_ns_per_load"] = float(subprocess.check_output([bare, str(words), "5000000"]))
        sample["against_bare"] = sample["ns_per_access"] / sample["bare_ns_per_load"]
        samples.append(sample)
    figures = {key: spread([sample[key] for sample in samples[1:]]) for key in samples[0]}
    return {"procs": procs, "steps": steps, "figures": figures}


def _time(procs: int, protocol: str) -> tuple[float, float]:
    """Median milliseconds of the call, and of the call with the making and removing of its block."""
    calls, wholes = [], []
    for _ in range(TRIALS):
        opened = time.perf_counter()
        with shmcons.Consensus(procs, protocol=protocol) as consensus:
            began = time.perf_counter()
            decision = consensus.propose(1, seat=0)
            calls.append(time.perf_counter() - began)
        wholes.append(time.perf_counter() - opened)
        if decision != 1:
            raise shmcons.ViolationError("a lone process did not decide its own input")
    return 1e3 * median(calls), 1e3 * median(wholes)


def _steps(procs: int) -> int:
    instance = build(DEFAULT, procs, shmcons.Constants())
    ports = [Port(bytearray(8 * instance.words), seed) for seed in range(TRIALS)]
    for port in ports:
        instance.propose(port, 1, 0)
    return int(median(port.steps for port in ports))


def render(sizes: list[dict[str, Any]]) -> None:
    for size in sizes:
        say(f"A solo decision at n = {size['procs']}: {size['steps']:,} accesses", "bold")
        rows = ([name.replace("_", " "), *each.values()] for name, each in size["figures"].items())
        table(["", "p10", "median", "p90"], rows)
        say()
