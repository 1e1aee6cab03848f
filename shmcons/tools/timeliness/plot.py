"""The last overlay of a run of monitors, beside a timeline of the leader that each member named."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shmcons.render.canvas import new_figure, save
from shmcons.tools.timeliness.run import Observation
from shmcons.tools.timeliness.view import fault_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COLOURS = ("#4477aa", "#ee6677", "#228833", "#ccbb44", "#66ccee", "#aa3377", "#ee7733", "#332288")
_NAMED_FAULTS = 24


def draw(outcome: Observation, path: Path) -> None:
    figure = new_figure(13, 5.2)
    graph, timeline = figure.subplots(1, 2, width_ratios=[1, 2])
    _draw_graph(graph, outcome)
    _draw_timeline(timeline, outcome)
    procs, delta, period = (outcome.settings[key] for key in ("procs", "delta", "period"))
    figure.suptitle(f"{procs} processes, δ = {1000 * delta:g} ms, K = {1000 * period:g} ms")
    save(figure, path)


def _draw_graph(axes: "Axes", outcome: Observation) -> None:
    axes.set(xlim=(-1.2, 1.2), ylim=(-1.2, 1.2), aspect="equal")
    axes.axis("off")
    if not outcome.changes:
        axes.set_title("The members never shared a view")
        return
    since, view = outcome.changes[-1]
    axes.set_title(f"Last common {outcome.family}, from {since:.2f} s\n(colour: leader; dashed: not live)")
    procs = outcome.settings["procs"]
    places = [(math.sin(math.tau * seat / procs), math.cos(math.tau * seat / procs)) for seat in range(procs)]
    size = min(26, 640 / procs)
    for sender, receiver in view.edges:
        arrow = {"arrowstyle": "-|>", "color": "0.3", "shrinkA": size / 2, "shrinkB": size / 2}
        axes.annotate("", places[receiver], places[sender], arrowprops=arrow)
    for seat, place in enumerate(places):
        fill = _colour(seat) if seat == view.leader else "0.88" if seat in view.live else "white"
        line = "-" if seat in view.live else "--"
        axes.scatter(*place, s=size**2, color=fill, edgecolors="0.3", linestyles=line, zorder=3)
        axes.text(*place, str(seat), ha="center", va="center_baseline", fontsize=size / 2.2, zorder=4)


def _draw_timeline(axes: "Axes", outcome: Observation) -> None:
    procs, legend = outcome.settings["procs"], {}
    for seat in range(procs):
        spells = _spells(outcome, seat)
        for (start, state), (stop, _) in zip(spells, [*spells[1:], (outcome.seconds, None)], strict=True):
            label, style = _appearance(state)
            legend[label] = axes.barh(seat, stop - start, left=start, height=0.75, linewidth=0, **style)
    for index, fault in enumerate(outcome.faults):
        axes.axvline(fault.time, color="black", linewidth=0.8)
        if len(outcome.faults) <= _NAMED_FAULTS:
            took = "" if fault.failover is None else f": failover {1000 * fault.failover:.0f} ms"
            label = f" {fault_name(fault)}{took}"
            box = {"facecolor": "white", "linewidth": 0, "pad": 0.5}
            height = 0.985 - 0.04 * (index % 4)
            place = axes.get_xaxis_transform()
            axes.text(fault.time, height, label, transform=place, va="top", fontsize=8, bbox=box)
    axes.set(xlim=(0, outcome.seconds), ylim=(procs - 0.4, -0.5 - 0.22 * procs))
    axes.set(xlabel="seconds", ylabel="seat", yticks=range(0, procs, -(-procs // 16)))
    axes.set_title("The leader that each member names")
    labels = sorted(legend, key=lambda label: (not label.startswith("leader"), len(label), label))
    handles = [legend[label] for label in labels]
    axes.legend(handles, labels, loc="upper left", bbox_to_anchor=(1, 1), ncols=-(-len(labels) // 17))


def _spells(outcome: Observation, seat: int) -> list[tuple[float, int | str | None]]:
    """When the seat's state changed, and to what: the leader that it names, "stop" or "kill"."""
    events: list[tuple[float, int | str | None]] = [
        (sighting.time, sighting.view.leader) for sighting in outcome.sightings if sighting.seat == seat
    ]
    events += [(fault.time, fault.action) for fault in outcome.faults if seat in fault.seats]
    spells: list[tuple[float, int | str | None]] = []
    named: int | str | None = None
    halted = None
    for time, event in sorted(events, key=lambda event: event[0]):
        if not isinstance(event, str):
            named = event
        elif event != "delay":
            halted = event if event in ("stop", "kill") else None
            named = "kill" if event == "restart" else named  # until the successor reports
        if not spells or spells[-1][1] != (halted or named):
            spells.append((time, halted or named))
    return spells


def _appearance(state: int | str | None) -> tuple[str, dict[str, Any]]:
    if state == "stop":
        return "stopped", {"facecolor": "0.92", "edgecolor": "0.6", "hatch": "///"}
    if isinstance(state, int):
        return f"leader {state}", {"facecolor": _colour(state)}
    return ("killed", {"facecolor": "0.85"}) if state == "kill" else ("no leader", {"facecolor": "0.2"})


def _colour(seat: int) -> str:
    return _COLOURS[seat % len(_COLOURS)]
