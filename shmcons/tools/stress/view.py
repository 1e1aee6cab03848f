"""A stress campaign on the screen."""

from typing import Any

from shmcons.render.terminal import say, table
from shmcons.tools.stress.result import StressReport

_MILLISECONDS = ("seconds", "lateness_p50", "lateness_p99", "lateness_max", "delta_star")
_LABELS = {"seconds": "time", "delta_star": "delta*"}


def show(report: StressReport) -> None:
    runs = f"{report.runs:,} run{'s' * (report.runs != 1)} in {report.seconds:.1f} s"
    if report.failure:
        say(f"FAILED after {runs}: {report.failure}", "bold red")
    else:
        say(
            f"{'Interrupted: ' * report.interrupted}{runs}: no violation, no hang, nothing left", "bold green"
        )
    sizes = list(report.sizes)
    procs = f", {' to '.join(dict.fromkeys((sizes[0], sizes[-1])))} processes" if sizes else ""
    say(f"{report.protocol}{procs}, first seed {report.seed}")
    if report.command:
        say(f"To repeat that mix: {report.command}")
    if report.saved:
        say(f"Saved in {report.saved}")

    counts = [
        ("runs", report.runs),
        ("kills", report.kills),
        ("stops", report.stops),
        ("restarts", report.restarts),
        ("runs with a fault", report.faulted_runs),
        ("runs with a fallback", report.fallback_runs),
        ("runs where only some fell back", report.mixed_runs),
        *(
            (f"runs that decided {bit}", count)
            for bit, count in report.decided.items()
            if any(report.decided.values())
        ),
    ]
    table((report.protocol, "count"), counts)
    for heading, side in ("agreement by name", report.named), ("cells, leases and once", report.cells):
        if any(side.values()):
            table((heading, "count"), [(name.replace("_", " "), count) for name, count in side.items()])
    _spreads("measure", report.percentiles)
    if report.asynchrony:
        _spreads("asynchrony", {key: each for key, each in report.asynchrony.items() if key != "worst"})


def _spreads(heading: str, spreads: dict[str, Any]) -> None:
    rows = []
    for key, spread in spreads.items():
        scale, unit = (1000, " (ms)") if key in _MILLISECONDS else (1, "")
        if spread:
            rows.append(
                (_LABELS.get(key, key).replace("_", " ") + unit, *(scale * x for x in spread.values()))
            )
    if rows:
        table((heading, "p50", "p90", "p99", "max"), rows)
