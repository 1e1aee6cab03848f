"""A sweep's rows, summed up over the seeds."""

from collections.abc import Sequence
from statistics import median_low

from shmcons.tools.sweep.table import TIMES, Row

_MEASURES = ("work", "hotness", "hot_spot", "contention_cost", "line_hot_spot", *TIMES)


def medians(rows: Sequence[Row]) -> list[Row]:
    """One row for each protocol, schedule and size."""
    groups: dict[tuple[str, str, int], list[Row]] = {}
    for row in rows:
        groups.setdefault((row["protocol"], row["schedule"], row["procs"]), []).append(row)
    return [
        {
            **dict(zip(("protocol", "schedule", "procs"), key, strict=True)),
            "runs": len(group),
            "fallback_runs": sum(row["fallbacks"] > 0 for row in group),
            **{
                name: median_low([row[name] for row in group if row[name] is not None] or [None])
                for name in _MEASURES
            },
        }
        for key, group in sorted(groups.items())
    ]
