import pytest
from live import sabotage
from support import needs_linux

import shmcons
from shmcons.live.launcher_client import LauncherClient
from shmcons.runs.run import plan_run

pytestmark = needs_linux


@pytest.mark.parametrize(
    ("harm", "cause"),
    [(sabotage.damage_every_block, "failed: BlockError"), (sabotage.allow_one_step, "without deciding")],
)
def test_a_light_worker_says_why_it_failed(harm, cause):
    plan = plan_run(procs=3, seed=1, protocol="aspnes-herlihy")
    with LauncherClient() as launcher:
        launcher.call(harm)
        assert cause in plan.report(plan.carry_out(launcher)).incomplete


def test_one_launcher_serves_light_workers_and_then_python_ones():
    class Root(shmcons.Algorithm):
        def __init__(self, procs, layout):
            layout.add("UNUSED", 1)

        def process(self, port, seat):
            return seat + 7

    light, heavy = (plan_run(procs=2, seed=1, protocol=each) for each in ("gossip", Root))
    with LauncherClient() as launcher:
        assert light.report(light.carry_out(launcher)).value in (0, 1)
        assert heavy.report(heavy.carry_out(launcher)).results == [7, 8]
