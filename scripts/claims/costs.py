"""Work and contention under the kind schedules, and on real processes."""

from collections import Counter
from collections.abc import Sequence

import shmcons
from claims.page import Study, Tables, markdown
from shmcons.tools.sweep.table import Row
from shmcons.traces.bounds import bound

PAPERS, GOSSIP, RIVAL = "aumann-bender", "gossip", "conciliator"
CAS = "shmcons.examples:CasConsensus"
_MEASURES = ("work", "hot_spot", "hotness", "contention_cost")
_HEADINGS = [name.replace("_", " ") for name in _MEASURES]


def simulated(study: Study) -> Tables:
    sizes = [2, 4, 8] if study.quick else [16, 64, 256, 1024, 4096]
    ours, gossip, rival = (_swept(study, sizes, name, "lockstep") for name in (PAPERS, GOSSIP, RIVAL))
    folded = _swept(study, sizes[:-2], PAPERS, "lockstep", folded_clock=1)
    random = [_swept(study, sizes[:-1], name, "random") for name in (PAPERS, GOSSIP, RIVAL, CAS)]
    bounded = ["n", "work", "÷ n log² n", "hot spot", "hotness", "contention cost", "÷ n log³ n"]
    return {
        "theorem": markdown(bounded, map(_with_bounds, ours)),
        "gossip": markdown(bounded, map(_with_bounds, gossip)),
        "rival": markdown(["n", *_HEADINGS], ([row["procs"], *map(row.get, _MEASURES)] for row in rival)),
        "random": markdown(
            ["n", PAPERS, GOSSIP, RIVAL, "compare-and-swap"],
            (
                [rows[0]["procs"], *(row["contention_cost"] for row in rows)]
                for rows in zip(*random, strict=True)
            ),
        ),
        "folded": markdown(
            ["n", "hotness, unfolded", "hotness, folded", "work, folded"],
            ([a["procs"], a["hotness"], b["hotness"], b["work"]] for a, b in zip(ours, folded, strict=False)),
        ),
        "shares": _work_by_stage(sizes[1::2] if not study.quick else sizes[:2]),
    }


def real(study: Study) -> Tables:
    sizes = [2] if study.quick else [16, 64, 256, 1024]
    rows = [row for name in (PAPERS, GOSSIP, "tournament", RIVAL) for row in _swept(study, sizes, name, "os")]
    shmcons.run(procs=2 if study.quick else 64, seed=1).plot(study.pictures / "heat-map.png")
    columns = ("protocol", "procs", *_MEASURES)
    return {"real": markdown(["protocol", "n", *_HEADINGS], ([*map(row.get, columns)] for row in rows))}


def _swept(study: Study, sizes: Sequence[int], protocol: str, schedule: str, **given: int) -> list[Row]:
    constants = shmcons.Constants(**given)
    return shmcons.sweep(
        procs=sizes, protocol=protocol, schedule=schedule, constants=constants, jobs=study.jobs
    ).medians


def _with_bounds(row: Row) -> list[object]:
    procs, work, cost = row["procs"], row["work"], row["contention_cost"]
    per_bound = work / bound("work", procs), cost / bound("contention_cost", procs)
    return [procs, work, per_bound[0], row["hot_spot"], row["hotness"], cost, per_bound[1]]


def _work_by_stage(sizes: Sequence[int]) -> str:
    rows: dict[tuple[str, str], list[str]] = {}
    for protocol in PAPERS, GOSSIP:
        for procs in sizes:
            report, work = (
                shmcons.simulate(procs=procs, protocol=protocol, schedule="lockstep", seed=0),
                Counter(),
            )
            for region in report.evidence.regions:
                work["clocks" if region.role == "clock" else region.stage] += report.accesses[
                    region.name
                ].sum()
            for stage, steps in work.items():
                rows.setdefault((protocol, stage), []).append(f"{steps:,} ({steps / report.work:.0%})")
    headings = ["protocol", "stage", *(f"n = {procs:,}" for procs in sizes)]
    return markdown(headings, ([*key, *cells] for key, cells in rows.items()))
