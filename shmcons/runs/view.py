"""One run on the screen: the verdict, the regions, the hottest registers, and the paper's bounds."""

from collections import Counter
from textwrap import shorten

from shmcons.render.terminal import say, table
from shmcons.runs.facts import REAL, RunFacts, hottest, mean_latency, shortcoming
from shmcons.traces.attempts import KILL, RESTART, STOP
from shmcons.traces.bounds import bound

_HOTTEST = 5
_LONGEST_RESULTS = 400
_FORMULAS = {
    "work": "O(n log^2 n)",
    "hotness": "O(log n)",
    "hot_spot": "O(log n)",
    "contention_cost": "O(n log^3 n)",
}
_STRUCK = {KILL: "killed", STOP: "stopped", RESTART: "restarted"}


def verdict(report: RunFacts) -> str:
    if report.violation:
        return f"VIOLATION: {report.violation}"
    if cause := shortcoming(report):
        return f"INCOMPLETE: {cause}"
    deciders = len({each.seat for each in report.evidence.outcome.attempts if each.returned})
    processes = "process" if report.procs == 1 else "processes"
    if not report.evidence.is_on_a_bit:
        return f"{report.protocol} held: {deciders:,} of {report.procs:,} {processes} returned"
    return f"Agreed on {report.value}: {deciders:,} of {report.procs:,} {processes} decided"


def circumstances(report: RunFacts) -> str:
    order = "schedule" if report.time is None else "machine"
    scheduler = "real processes" if report.schedule == REAL else f"simulated, {order} {report.schedule}"
    return f"{report.protocol}, {report.engine} engine, {scheduler}, seed {report.seed}"


def what_happened(report: RunFacts) -> list[str]:
    faults = Counter(each["fault"] for each in report.attempts)
    on_a_bit = report.evidence.is_on_a_bit
    return [
        *([_proposals(report.inputs)] if on_a_bit else []),
        *(f"{faults[fault]:,} {struck}" for fault, struck in _STRUCK.items() if faults[fault]),
        f"overlap {report.overlap:,}",
        *[f"fallbacks {report.fallbacks:,}"] * on_a_bit,
    ]


def timing_of(report: RunFacts) -> str | None:
    if (mean := mean_latency(report)) is None:
        return None
    misses = "" if report.misses is None else f"; {report.misses:,} misses"
    return f"time {report.time:,} ticks; mean latency {mean:,}{misses}"


def show(report: RunFacts) -> None:
    say(verdict(report), "bold red" if report.violation or shortcoming(report) else "bold green")
    say(circumstances(report))
    if report.warning:
        say(f"Warning: {report.warning}", "yellow")
    on_a_bit = report.evidence.is_on_a_bit
    say("; ".join([*what_happened(report), f"{1000 * report.seconds:,.1f} ms"]))
    if timing := timing_of(report):
        say(timing)
    if not on_a_bit and any(result is not None for result in report.results):
        say(f"results: {shorten(repr(report.results), _LONGEST_RESULTS, placeholder=' ...')}")
    if report.hotness is not None:
        regions = [(name, *counts.values()) for name, counts in report.regions.items()]
        table(("region", "registers", "loads", "stores", "hotness", "hot spot", "on a cache line"), regions)
        table(("hottest register", "loads", "stores", "hot spot"), hottest(report, _HOTTEST))
    if on_a_bit:
        table(("measure", "measured", "paper's bound", "without constant", "ratio"), _against_bounds(report))
    else:
        table(("measure", "measured"), [row[:2] for row in _against_bounds(report)])
    if report.engine == "interpreted" and report.evidence.is_built_in:
        say()
        say("The interpreted engine is far slower. To compile it, use scripts/run or 'pip install .'")


def _proposals(inputs: list[int]) -> str:
    if max(inputs) <= 1:
        return f"{inputs.count(0):,} proposed 0 and {inputs.count(1):,} proposed 1"
    different = len(set(inputs))
    return f"{different:,} different values were proposed" if different > 1 else f"all proposed {inputs[0]}"


def _against_bounds(report: RunFacts) -> list[tuple[object, ...]]:
    rows: list[tuple[object, ...]] = []
    for name, formula in _FORMULAS.items():
        measured, scale = getattr(report, name), bound(name, report.procs)
        ratio = None if measured is None else measured / scale
        rows.append((name.replace("_", " "), measured, formula, round(scale), ratio))
    return [*rows, ("hot spot on a cache line", report.line_hot_spot, None, None, None)]
