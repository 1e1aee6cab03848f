"""What the laboratory costs: tracing, start-up and memory."""

import json
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import shmcons
from benchmarks.spread import spread
from shmcons.render.terminal import say, table

_IN_USE = ("AnonPages", "Shmem", "PageTables", "KernelStack", "SUnreclaim")
_STARTS = {
    "python alone": ["-c", "pass"],
    "decide and remove": ["-c", "import shmcons as s; s.decide('{0}', 1); s.Agreement('{0}').remove()"],
    "shmcons --procs 64": ["-m", "shmcons", "--procs", "64"],
}


def measure(rounds: int, memory_sizes: Sequence[int]) -> dict[str, Any]:
    samples = [{**_tracing(seed), **_start_up()} for seed in range(rounds + 1)][1:]
    return {
        "figures": {key: spread([sample[key] for sample in samples]) for key in samples[0]},
        "whole_command": _whole_command(rounds, max(memory_sizes, default=64)),
        "memory": [_peak_memory(procs, trace) for procs in memory_sizes for trace in (True, False)],
    }


def _tracing(seed: int) -> dict[str, float]:
    """With no yields, whose cost would hide the trace's."""
    reports = [shmcons.run(procs=64, seed=seed, yield_every=0, trace=trace) for trace in (True, False)]
    traced, untraced = (1e9 * report.seconds / report.work for report in reports)
    return {
        "traced ns a step": traced,
        "untraced ns a step": untraced,
        "traced / untraced": traced / untraced,
    }


def _start_up() -> dict[str, float]:
    times = {}
    for label, arguments in _STARTS.items():
        command = [sys.executable, *(each.format(f"start-up-{time.time_ns()}") for each in arguments)]
        began = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        times[f"ms for {label}"] = 1e3 * (time.perf_counter() - began)
    return times


def _whole_command(rounds: int, most_procs: int) -> dict[str, Any]:
    """Against the time that its processes took to agree."""
    procs, samples = min(most_procs, 1024), []
    for _ in range(rounds):
        began = time.perf_counter()
        output = subprocess.check_output(
            [sys.executable, "-m", "shmcons", f"--procs={procs}", "--no-trace", "--json"]
        )
        samples.append((time.perf_counter() - began, json.loads(output)["seconds"]))
    whole, agreeing = zip(*samples, strict=True)
    ratio = spread([one / other for one, other in samples])
    return {"procs": procs, "whole": spread(whole), "agreeing": spread(agreeing), "ratio": ratio}


def _peak_memory(procs: int, trace: bool) -> dict[str, Any]:
    command = [sys.executable, "-m", "shmcons", f"--procs={procs}", *([] if trace else ["--no-trace"])]
    before = most = _bytes_in_use()
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as child:
        while child.poll() is None:
            most = max(most, _bytes_in_use())
            time.sleep(0.01)
    if child.returncode:
        raise shmcons.IncompleteError(f"the run of {procs} processes failed; give smaller --memory sizes")
    seconds = time.perf_counter() - began
    return {"procs": procs, "traced": trace, "peak_mb": round((most - before) / 1e6), "seconds": seconds}


def _bytes_in_use() -> int:
    """Over the whole machine, so that shared pages count once and the kernel's share counts too."""
    fields = dict(line.split()[:2] for line in Path("/proc/meminfo").read_text().splitlines())
    return 1024 * sum(int(fields[f"{name}:"]) for name in _IN_USE)


def render(result: dict[str, Any]) -> None:
    say("Overheads at n = 64", "bold")
    table(["", "p10", "median", "p90"], ([name, *each.values()] for name, each in result["figures"].items()))
    command = dict(result["whole_command"])
    heading = f"seconds of --procs {command.pop('procs')} --no-trace"
    table([heading, "p10", "median", "p90"], ([name, *each.values()] for name, each in command.items()))
    table(["processes", "traced", "peak MB", "seconds"], ([*each.values()] for each in result["memory"]))
    say()
