"""One run on the screen: the verdict, the regions, the hottest registers, and the paper's bounds."""

from collections import Counter

from shmcons.lab.report import REAL, Report, hottest, shortcoming
from shmcons.measures.attempts import KILL, RESTART, STOP
from shmcons.measures.bounds import bound
from shmcons.report.terminal import say, table

_HOTTEST = 5
_FORMULAS = {
    "work": "O(n log^2 n)",
    "hotness": "O(log n)",
    "hot_spot": "O(log n)",
    "contention_cost": "O(n log^3 n)",
}
_STRUCK = {KILL: "killed", STOP: "stopped", RESTART: "restarted"}


def verdict(report: Report) -> str:
    if report.violation:
        return f"VIOLATION: {report.violation}"
    if cause := shortcoming(report):
        return f"INCOMPLETE: {cause}"
    deciders = sum(bit is not None for bit in report.decisions)
    processes = "process" if report.procs == 1 else "processes"
    return f"Agreed on {report.value}: {deciders:,} of {report.procs:,} {processes} decided"


def circumstances(report: Report) -> str:
    scheduler = "real processes" if report.schedule == REAL else f"simulated, schedule {report.schedule}"
    return f"{report.protocol}, {report.engine} engine, {scheduler}, seed {report.seed}"


def show(report: Report) -> None:
    say(verdict(report), "bold red" if report.violation or shortcoming(report) else "bold green")
    say(circumstances(report))
    if report.warning:
        say(f"Warning: {report.warning}", "yellow")
    ones, faults = sum(report.inputs), Counter(each["fault"] for each in report.attempts)
    facts = [
        f"{report.procs - ones:,} proposed 0 and {ones:,} proposed 1",
        *(f"{faults[fault]:,} {struck}" for fault, struck in _STRUCK.items() if faults[fault]),
        f"overlap {report.overlap:,}",
        f"fallbacks {report.fallbacks:,}",
        f"{1000 * report.seconds:,.1f} ms",
    ]
    say("; ".join(facts))
    if report.hotness is not None:
        regions = [(name, *counts.values()) for name, counts in report.regions.items()]
        table(("region", "registers", "loads", "stores", "hotness", "hot spot"), regions)
        table(("hottest register", "loads", "stores", "hot spot"), hottest(report, _HOTTEST))
    table(("measure", "measured", "paper's bound", "without constant", "ratio"), _against_bounds(report))
    if report.engine == "interpreted" and ":" not in report.protocol:
        say()
        say("The interpreted engine is far slower. To compile it, use scripts/run or 'pip install .'")


def _against_bounds(report: Report) -> list[tuple[object, ...]]:
    rows: list[tuple[object, ...]] = []
    for name, formula in _FORMULAS.items():
        measured, scale = getattr(report, name), bound(name, report.procs)
        ratio = None if measured is None else measured / scale
        rows.append((name.replace("_", " "), measured, formula, round(scale), ratio))
    return rows
