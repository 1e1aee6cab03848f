"""Shows a run of monitors as text, a table and JSON."""

from collections.abc import Iterable
from dataclasses import asdict
from itertools import groupby

from shmcons.render.terminal import say, table
from shmcons.tools.timeliness.group import Belief
from shmcons.tools.timeliness.run import Applied, Change, Observation


def show_event(event: Change | Applied) -> None:
    if isinstance(event, Applied):
        say(f"{event.time:7.3f} s  {fault_name(event)}", "bold")
    else:
        say(f"{event.time:7.3f} s  {_view(event.view)}")


def show_summary(outcome: Observation) -> None:
    parts = {"leader": "the leader", "live": "the live set", "edges": "the links"}
    disputed = " and ".join(words for part, words in parts.items() if part not in outcome.final)
    ending = f"no agreement on {disputed}" if disputed else "all running members agree"
    say(f"{outcome.seconds:7.3f} s  end: {ending}")
    if not outcome.faults:
        say(f"Changes of leader: {outcome.leader_changes}. To time a failover, add --stop leader@1.")
        return
    table(
        ["at (s)", "fault", "leader", "failover (ms)", "live set exact (ms)"],
        (
            [
                f"{fault.time:.3f}",
                fault_name(fault),
                _succession(fault),
                _ms(fault.failover),
                _ms(fault.live_settled),
            ]
            for fault in outcome.faults
        ),
    )


def document(outcome: Observation) -> dict[str, object]:
    return {
        **{key: outcome.settings[key] for key in ("procs", "delta", "period", "gamma", "lazy")},
        "family": outcome.family,
        "seconds": outcome.seconds,
        **{part: outcome.final.get(part) for part in Belief._fields},
        "leader_changes": outcome.leader_changes,
        "changes": [{"time": time, **view._asdict()} for time, view in outcome.changes],
        "faults": [asdict(fault) for fault in outcome.faults],
    }


def fault_name(fault: Applied) -> str:
    if fault.to is None or fault.seconds is None:
        return f"{fault.action} {_seats(fault.seats)}"
    return f"delay {_seats(fault.seats)}>{_seats(fault.to)} by {1000 * fault.seconds:g} ms"


def _view(view: Belief) -> str:
    senders = groupby(view.edges, key=lambda edge: edge[0])
    links = " ".join(f"{sender}>{_seats(receiver for _, receiver in edges)}" for sender, edges in senders)
    leader = "none" if view.leader is None else view.leader
    return f"leader {leader}  live {_seats(view.live)}  links {links or 'none'}"


def _seats(seats: Iterable[int]) -> str:
    """Such as 0,2-7."""
    runs = groupby(enumerate(sorted(seats)), key=lambda pair: pair[1] - pair[0])
    spans = ([seat for _, seat in run] for _, run in runs)
    return ",".join(f"{span[0]}-{span[-1]}" if span[1:] else str(span[0]) for span in spans) or "nobody"


def _succession(fault: Applied) -> str:
    if fault.new_leader is None:
        return "unsettled" if fault.running else "nobody is running"
    if fault.new_leader == fault.old_leader:
        return f"still {fault.new_leader}"
    return f"{'none' if fault.old_leader is None else fault.old_leader} to {fault.new_leader}"


def _ms(seconds: float | None) -> int | None:
    return None if seconds is None else round(1000 * seconds)
