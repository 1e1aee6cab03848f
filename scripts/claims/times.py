"""Time against n on the coherent machine, for the protocols and for four locks."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from statistics import median_low
from typing import TYPE_CHECKING, Any

import shmcons
from claims import contenders
from claims.page import Study, Tables, markdown
from shmcons.render.canvas import new_figure
from shmcons.runs.facts import mean_latency

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SEEDS = 3
GOSSIP_SEEDS = 15  # now and then it needs a second round, which could sway the median of three
SIZES, LOCK_SIZES = (4, 8, 16, 64, 128, 256, 384, 512, 1024), (2, 4, 8, 16, 32, 64)
SPREAD = 100_000
PROTOCOLS = {
    "aumann-bender": "aumann-bender",
    "gossip": "gossip",
    "tournament": "tournament",
    "one compare-and-swap": shmcons.examples.CasConsensus,
    "back-off": contenders.Backoff,
}
LOCKS = {
    "test-and-set": contenders.TestAndSet,
    "test-and-test-and-set": contenders.TestAndTestAndSet,
    "ticket": contenders.Ticket,
    "MCS": contenders.Mcs,
}

Curves = dict[str, list[list[float]]]  # by name, size and seed


def protocols(study: Study) -> Tables:
    sizes = (2, 4) if study.quick else SIZES
    together = _sampled(study, PROTOCOLS, sizes, "coherent")["time"]
    spread = _sampled(study, PROTOCOLS, sizes, f"coherent+spread={SPREAD}")["latency"]
    parallel = _sampled(study, PROTOCOLS, sizes, "coherent+parallel_reads")["time"]
    without_pauses = {name: each for name, each in PROTOCOLS.items() if each is not contenders.Backoff}
    stalled = _sampled(study, without_pauses, sizes, "stall")["time"]

    figure = new_figure(7, 4.6)
    _plot(figure.subplots(), sizes, together, "Time to agree, on simulated cores with caches", "ticks")
    figure.legend(loc="outside lower center", ncols=3)
    figure.savefig(study.pictures / "time.png")
    figure = new_figure(12, 4)
    left, right = figure.subplots(1, 2)
    _plot(left, sizes, spread, f"Arrivals spread over {SPREAD:,} ticks", "mean latency, in ticks")
    _plot(right, sizes, parallel, "Reads served in parallel", "ticks")
    figure.legend(handles=left.get_lines(), loc="outside lower center", ncols=len(PROTOCOLS))
    figure.savefig(study.pictures / "time-elsewhere.png")
    tables = {"time": together, "spread": spread, "parallel": parallel, "stall": stalled}
    return {name: _table(sizes, curves) for name, curves in tables.items()}


def locks(study: Study) -> Tables:
    sizes = (2, 3) if study.quick else LOCK_SIZES
    in_turn, parallel = (
        _sampled(study, LOCKS, sizes, each) for each in ("coherent", "coherent+parallel_reads")
    )
    figure = new_figure(12, 4)
    left, right = figure.subplots(1, 2, sharey=True)
    _plot(left, sizes, in_turn["handover"], "Handing a lock over", "ticks for each passage")
    _plot(right, sizes, parallel["handover"], "With reads served in parallel", "")
    left.legend()
    figure.savefig(study.pictures / "locks.png")
    return {
        "handover": _table(sizes, in_turn["handover"]),
        "handover_parallel": _table(sizes, parallel["handover"]),
        "lock_misses": _table(sizes, in_turn["misses"]),
    }


def _sampled(
    study: Study, algorithms: dict[str, Any], sizes: Sequence[int], machine: str
) -> dict[str, Curves]:
    """By measure."""
    found: dict[str, Curves] = defaultdict(lambda: defaultdict(list))
    for name, algorithm in algorithms.items():
        seeds = range(1 if study.quick else GOSSIP_SEEDS if name == "gossip" else SEEDS)
        for procs in sizes:
            runs = list(study.pool.map(partial(_run, algorithm, procs, machine), seeds))
            for measure in runs[0]:
                found[measure][name].append([run[measure] for run in runs])
    return found


def _run(algorithm: Any, procs: int, machine: str, seed: int) -> dict[str, Any]:
    report = shmcons.simulate(protocol=algorithm, procs=procs, machine=machine, seed=seed, trace=False)
    if algorithm not in LOCKS.values():
        return {"time": report.time, "latency": mean_latency(report)}
    passages = procs * algorithm.passages
    return {"handover": round(report.time / passages) - algorithm.inside, "misses": report.misses / passages}


def _table(sizes: Sequence[int], curves: Curves) -> str:
    medians = (map(median_low, curve) for curve in curves.values())
    return markdown(["n", *curves], zip(sizes, *medians, strict=True))


def _plot(axes: "Axes", sizes: Sequence[int], curves: Curves, title: str, unit: str) -> None:
    for (name, curve), style in zip(curves.items(), ["o-"] * (len(curves) - 2) + ["s--", "^:"], strict=True):
        (drawn,) = axes.plot(sizes, list(map(median_low, curve)), style, label=name)
        axes.fill_between(
            sizes, list(map(min, curve)), list(map(max, curve)), color=drawn.get_color(), alpha=0.12, lw=0
        )
    axes.set_xscale("log", base=2)
    ticks = [procs for procs in sizes if procs.bit_count() == 1]
    axes.set_xticks(ticks, list(map(str, ticks)))
    axes.set(xlabel="processes", ylabel=unit, yscale="log", title=title)
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.grid(alpha=0.3)
