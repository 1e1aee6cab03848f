"""The worst hot spot that `attack` finds, beside the one in lock-step."""

from functools import partial
from statistics import median_low

import shmcons
from claims.page import Study, Tables, markdown
from shmcons.render.canvas import new_figure

SEEDS = range(3)
# For each size, the runs in one search. The conciliator needs no search: lock-step gives it n.
RUNS = {
    "aumann-bender": {16: 40, 64: 60, 256: 14, 1024: 7},
    "gossip": {16: 300, 64: 400, 256: 60, 1024: 24, 4096: 8},
    "tournament": {16: 40, 64: 40, 256: 14, 1024: 10},
    "conciliator": dict.fromkeys((16, 64, 256, 1024, 4096), 1),
}
# Registers that are cool in lock-step, so that a short search would not come to them.
_HINTS = {"aumann-bender": ["dawdle@W.mid[1]", "dawdle@B[0]"], "gossip": ["trap@ROUND[0]+echo"]}
_CARRIED = 2  # of the best schedules at one size, to open the searches at the next


def measure(study: Study) -> Tables:
    rows = []
    for protocol, sizes in RUNS.items():
        carried: list[str] = []
        for procs, runs in ({2: 2, 4: 2} if study.quick else sizes).items():
            search = partial(_search, protocol, procs, runs, [*_HINTS.get(protocol, ()), *carried])
            found = sorted(study.pool.map(search, SEEDS))
            carried = [schedule for _, schedule, _ in found[-_CARRIED:]]
            lockstep, (worst, schedule, _) = median_low(each[2] for each in found), found[-1]
            again = study.pool.map(partial(_hot_spot, protocol, procs, schedule), range(runs * len(SEEDS)))
            rows.append(
                [protocol, procs, lockstep, max(worst, *again), 2 * runs * len(SEEDS), f"`{schedule}`"]
            )
    _draw(rows, study)
    headings = ["protocol", "n", "lock-step", "worst found", "runs", "schedule"]
    return {"worst": markdown(headings, rows)}


def _search(protocol: str, procs: int, runs: int, first: list[str], seed: int) -> tuple[int, str, int]:
    found = shmcons.attack(protocol, procs=procs, runs=runs, seed=seed, schedules=first)
    if failure := found.violation or found.incomplete:
        raise SystemExit(f"{found.command}: {failure}")
    return found.worst, found.schedule, found.lockstep


def _hot_spot(protocol: str, procs: int, schedule: str, seed: int) -> int:
    return shmcons.simulate(procs=procs, protocol=protocol, schedule=schedule, seed=seed).hot_spot


def _draw(rows: list[list], study: Study) -> None:
    figure = new_figure(7, 4.6)
    axes = figure.subplots()
    for index, protocol in enumerate(RUNS):
        _, sizes, lockstep, worst, *_ = zip(*(row for row in rows if row[0] == protocol), strict=True)
        if worst == lockstep:
            axes.plot(sizes, worst, f"C{index}o-", label=f"{protocol}, worst and lock-step")
        else:
            axes.plot(sizes, worst, f"C{index}o-", label=f"{protocol}, worst found")
            axes.plot(sizes, lockstep, f"C{index}s--", label=f"{protocol}, lock-step")
    axes.set_xscale("log", base=2)
    axes.set_xticks(sizes, list(map(str, sizes)))
    axes.set(xlabel="processes", ylabel="hot spot", yscale="log")
    axes.set_title("The most accesses pending on one register")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside lower center", ncols=2, fontsize=9)
    figure.savefig(study.pictures / "hot-spot.png")
