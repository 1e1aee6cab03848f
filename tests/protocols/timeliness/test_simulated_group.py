import pytest
from protocols.timeliness.simulated_monitors import (
    DELTA,
    PERIOD,
    Delay,
    Experiment,
    broken_promises,
    planted,
    steps,
)

from shmcons.protocols.timeliness.board import Board
from shmcons.protocols.timeliness.graphs import FAMILIES
from shmcons.protocols.timeliness.plan import MonitorPlan

MODES = {"default": {}, "lazy": {"lazy": True}, "clockless": {"clockless": True}}


def last_quarter(scenario):
    return [step for step in steps(scenario) if step.tick >= scenario.ticks * 3 // 4]


@pytest.mark.slow
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("family", FAMILIES)
def test_every_promise_holds_throughout_the_last_quarter(family, mode):
    scenarios = [planted(procs, family, seed=1, **MODES[mode]) for procs in range(3, 8)]
    assert any(scenario.crashes for scenario in scenarios)
    assert any(set(edge) <= scenario.correct for scenario in scenarios for edge in scenario.untimely)
    for scenario in scenarios:
        assert broken_promises(scenario, last_quarter(scenario)) == set()


@pytest.mark.slow
def test_only_a_lazy_monitor_stops_writing_to_the_board():
    for lazy in (False, True):
        scenario = planted(5, "mesh", seed=2, lazy=lazy)
        assert any(step.board_writes for step in steps(scenario))
        assert {step.board_writes > 0 for step in last_quarter(scenario)} == {not lazy}


@pytest.mark.slow
def test_lazy_and_clockless_work_together():
    scenario = planted(4, "mesh", seed=3, lazy=True, clockless=True)
    assert broken_promises(scenario, last_quarter(scenario)) == set()


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "lost"), [("link", {"dicut", "exactness"}), ("crashed", {"validity"})])
def test_the_mesh_fails_without_either_kind_of_atom(monkeypatch, kind, lost):
    accuse = Board.accuse

    def without_kind(board, seat, offences):
        kept = {atom: when for atom, when in offences.items() if (atom == seat * 6) == (kind == "link")}
        accuse(board, seat, kept)

    monkeypatch.setattr(Board, "accuse", without_kind)
    scenarios = [planted(5, "mesh", seed) for seed in range(6)]
    assert lost <= set().union(*(broken_promises(s, last_quarter(s)) for s in scenarios))


def test_a_run_is_a_function_of_its_seed():
    first, again, other = (list(steps(planted(4, "ring", seed))) for seed in (5, 5, 6))
    assert first == again != other


def recovery(uptime, count):
    scenario = Experiment(
        MonitorPlan(3, DELTA, PERIOD, count=count), 2 * uptime + 100, "mesh", crashes={0: uptime}
    )
    scenario.ticks -= 0 if count else uptime
    return max(step.tick for step in steps(scenario) if step.graph.nodes != {1, 2}) - uptime


@pytest.mark.slow
def test_recovery_ignores_uptime_unless_scores_are_counts():
    assert 0 < recovery(400, count=False) == recovery(20_000, count=False) <= DELTA + 3 * PERIOD
    for uptime in (400, 20_000):
        assert uptime <= recovery(uptime, count=True) <= uptime + DELTA + 3 * PERIOD


def test_a_root_with_one_timely_link_leads_through_its_neighbour():
    delays = [Delay(100, (0, seat), 3 * DELTA) for seat in range(2, 8)]
    in_turn = {seat: [range(seat * PERIOD)] for seat in range(8)}  # the first to start is the one that leads
    scenario = Experiment(MonitorPlan(8, DELTA, PERIOD), 400, delays=delays, stalls=in_turn)
    graphs = {step.graph for step in last_quarter(scenario)}
    assert [graph.edges for graph in graphs] == [((0, 1), *((1, seat) for seat in range(2, 8)))]
