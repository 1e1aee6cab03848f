import re
import shlex
import time
from random import Random

import pytest
from support import command, command_json

import shmcons
from shmcons.examples import Bakery, BakeryWithoutChoosing
from shmcons.tools.attack.moves import Moves


class Funnel:
    """Everyone loads one register, but each after a different number of private steps."""

    def __init__(self, procs, layout):
        self.own = layout.add("own cells", procs).start
        self.shared = layout.add("the funnel").start

    def propose(self, port, bit, seat):
        for step in range(60):
            port.load(self.shared if step == 2 * seat + 1 else self.own + seat)
        return 0


def repeat(text):
    return command_json(*shlex.split(text)[1:])


def test_it_finds_the_register_that_lockstep_hides_in_a_users_class():
    found = shmcons.attack(Funnel, procs=20, runs=6, seed=1)
    assert (found.lockstep, found.worst, found.runs) == (1, 20, 6)
    assert shmcons.simulate(protocol=Funnel, procs=20, schedule=found.schedule).hot_spot == 20
    assert f"{Funnel.__module__}:Funnel" in found.command


@pytest.mark.slow
def test_the_command_repeats_the_worst_run():
    flags = ["--protocol=gossip", "--inputs", "0110100110", "--memory=TSO", "--set", "gossip_arity=4"]
    found = command_json("attack", *flags, "--runs", 60, "--maximise", "Hot-Spot")
    again = repeat(found["command"])
    assert (again["regions"], again["attempts"]) == (found["report"]["regions"], found["report"]["attempts"])
    assert found["worst"] == found["report"]["hot_spot"] == found["ranking"][0]["worst"] > found["lockstep"]


@pytest.mark.slow
def test_a_seed_and_a_number_of_runs_repeat_exactly_and_reach_combinations():
    first, again = (shmcons.attack("gossip", procs=16, runs=150, seed=3) for _ in range(2))
    assert (first.command, first.ranking) == (again.command, again.ranking)
    assert any("+" in each["schedule"] for each in first.ranking)


@pytest.mark.slow
def test_gossip_keeps_its_hot_spot_within_5_log_n():
    assert 15 <= shmcons.attack("gossip", procs=64, runs=80, seed=1).worst <= 30


@pytest.mark.parametrize("measure", ["work", "fallbacks"])
def test_it_finds_what_splits_the_conciliator(measure):
    found = shmcons.attack("conciliator", procs=16, maximise=measure, runs=3, seed=1)
    assert found.report.fallbacks == 16
    assert found.worst == getattr(found.report, measure) > 5 * found.lockstep


def test_the_callers_schedules_go_first():
    found = shmcons.attack("gossip", runs=2, schedules=["trap@RUMOUR[0][1]"])
    assert {each["schedule"] for each in found.ranking} == {"lockstep", "trap@RUMOUR[0][1]"}


@pytest.mark.slow
def test_a_violation_ends_the_search_and_is_the_finding():
    found = shmcons.attack(BakeryWithoutChoosing, procs=3, runs=2000, seed=1)
    assert found.violation and found.runs < 2000
    assert command(*shlex.split(found.command)[1:]).returncode == 1
    assert shmcons.attack(Bakery, procs=3, runs=100, seed=1).violation is None


@pytest.mark.slow
def test_the_worst_run_is_kept_for_replay(tmp_path):
    found = command_json("attack", "--protocol=gossip", "--procs=8", "--runs=9", "--save", tmp_path / "worst")
    command(*shlex.split(found["command"])[1:], "--save", tmp_path / "again")
    assert (tmp_path / "worst").read_bytes() == (tmp_path / "again").read_bytes()
    assert found["schedule"] in command("replay", tmp_path / "worst").stdout
    with pytest.raises(ValueError, match="no directory"):
        shmcons.attack(seconds=600, save=tmp_path / "missing" / "worst")


def test_the_search_tunes_a_gates_settings():
    moves = Moves(shmcons.simulate(procs=4).evidence.regions, Random(0))
    moves.learn(shmcons.simulate(procs=4))
    tried = {moves.vary("freeze/holes=40") for _ in range(60)}
    assert len({each for each in tried if re.fullmatch(r"freeze/holes=\d+", each)}) > 10
    assert moves.vary("omniscient") == "omniscient"


@pytest.mark.slow
def test_the_screen_and_the_status():
    done = command("attack", "--protocol", "lean", "--runs", 2)
    assert (done.returncode, done.stdout.split(":")[0]) == (0, "Worst hot spot found")
    done = command("attack", "--protocol", "shmcons.examples:CasConsensusByLoadAndStore", "--runs", 99)
    assert done.returncode == 1
    assert "agreement is broken" in done.stdout and "shmcons simulate" in done.stdout


@pytest.mark.slow
def test_time_ends_even_a_run_that_would_take_minutes():
    began = time.monotonic()
    found = shmcons.attack("conciliator", procs=2048, maximise="work", seconds=3, schedules=["split"])
    assert time.monotonic() - began < 30
    assert "--schedule split" in found.unfinished


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"maximise": "heat"}, "maximise must be"),
        ({"runs": 1, "seconds": 1}, "not both"),
        ({"seconds": 0}, "seconds"),
        ({"runs": 0}, "runs"),
        ({"schedules": ["trip"]}, "no schedule"),
        ({"protocol": "paxos"}, "paxos"),
    ],
)
def test_bad_arguments_are_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        shmcons.attack(**arguments)
