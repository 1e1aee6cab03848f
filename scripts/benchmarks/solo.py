"""One process deciding alone, beside a bare C loop of random loads and, if given, a C yardstick.

A yardstick is a program that takes `n=N T=TRIALS` and prints `ops=STEPS` and `median=MILLISECONDS`.
"""

import math
import re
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


def yardstick_constants(procs: int) -> shmcons.Constants:
    """The sizes that the yardstick has by default."""
    size = max(16, 1 << (procs - 1).bit_length())
    log = max(6, size.bit_length() - 1)
    coin_cells = 1 << math.ceil(math.log2(size / log))
    return shmcons.Constants(
        clock_arrays=3,
        clock_cells=size // 2,
        clock_sample=2 * log,
        clock_zeros=int(0.16 * log),
        folded_clock=0,
        radix=2,
        coins=log + 4,
        coin_cells=coin_cells,
        coin_odds=coin_cells,
        coin_input_fills=1,
        coin_fills=math.ceil(2 * log / 3),
        coin_sample=log,
        transfer_cells=size,
        vote_cells=4 * size,
        vote_sample=2 * log,
        vote_writes=6,
        counting_cells=4 * size,
        counting_inputs=1,
        counting_input_fills=log + 2,
        counting_fills=log + 2,
        exit_probes=8 * log + 32,
    )


def measure(sizes: Sequence[int], rounds: int, yardstick: str | None) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as directory:
        bare = Path(directory, "bare_loads")
        subprocess.run(["cc", "-O2", "-o", bare, Path(__file__).with_name("bare_loads.c")], check=True)
        return [_measure_size(procs, rounds, bare, yardstick) for procs in sizes]


def _measure_size(procs: int, rounds: int, bare: Path, yardstick: str | None) -> dict[str, Any]:
    default, equal = shmcons.Constants(), yardstick_constants(procs)
    steps, equal_steps = _steps(procs, default), _steps(procs, equal) if yardstick else 0
    words, samples = build(DEFAULT, procs, default).words, []
    for _ in range(rounds + 1):  # the sides take turns, and the first round is a warm-up
        ms, whole_ms = _time(procs, default)
        sample = {"ms": ms, "ms_with_block": whole_ms, "ns_per_access": 1e6 * ms / steps}
        sample["gossip_ms"] = _time(procs, default, "gossip")[0]
        sample["bare_ns_per_load"] = float(_output(bare, words, 5_000_000))
        sample["against_bare"] = sample["ns_per_access"] / sample["bare_ns_per_load"]
        if yardstick:
            theirs = dict(re.findall(r"(\w+)=\s*([\d.]+)", _output(yardstick, f"n={procs}", f"T={TRIALS}")))
            if not {"median", "ops"} <= theirs.keys():
                raise ValueError(f"{yardstick} does not print ops= and median=; is it the native build?")
            their_ms, equal_ms = float(theirs["median"]), _time(procs, equal)[0]
            sample["yardstick_ms"] = their_ms
            sample["yardstick_ns_per_access"] = 1e6 * their_ms / float(theirs["ops"])
            sample["against_yardstick"] = ms / their_ms
            sample["gossip_against_yardstick"] = sample["gossip_ms"] / their_ms
            sample["with_block_against_yardstick"] = whole_ms / their_ms
            sample["equal_constants_ns_per_access"] = 1e6 * equal_ms / equal_steps
            sample["equal_constants_against_yardstick"] = equal_ms / their_ms
        samples.append(sample)
    figures = {key: spread([sample[key] for sample in samples[1:]]) for key in samples[0]}
    return {"procs": procs, "steps": steps, "figures": figures}


def _time(procs: int, constants: shmcons.Constants, protocol: str = DEFAULT) -> tuple[float, float]:
    """Median milliseconds of the call, and of the call with the making and removing of its block."""
    calls, wholes = [], []
    for _ in range(TRIALS):
        opened = time.perf_counter()
        with shmcons.Consensus(procs, protocol=protocol, constants=constants) as consensus:
            began = time.perf_counter()
            decision = consensus.propose(1, seat=0)
            calls.append(time.perf_counter() - began)
        wholes.append(time.perf_counter() - opened)
        if decision != 1:
            raise shmcons.ViolationError("a lone process did not decide its own input")
    return 1e3 * median(calls), 1e3 * median(wholes)


def _steps(procs: int, constants: shmcons.Constants) -> int:
    instance = build(DEFAULT, procs, constants)
    ports = [Port(bytearray(8 * instance.words), seed) for seed in range(TRIALS)]
    for port in ports:
        instance.propose(port, 1, 0)
    return int(median(port.steps for port in ports))


def _output(*command: object) -> str:
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stdout


def render(sizes: list[dict[str, Any]]) -> None:
    for size in sizes:
        say(f"A solo decision at n = {size['procs']}: {size['steps']:,} accesses", "bold")
        rows = ([name.replace("_", " "), *each.values()] for name, each in size["figures"].items())
        table(["", "p10", "median", "p90"], rows)
        say()
