import sys

import pytest
import sabotage

import shmcons
from shmcons.live.crew import Crew
from shmcons.runs.run import plan_run


@pytest.mark.parametrize(
    ("harm", "cause"),
    [(sabotage.damage_every_block, "failed: BlockError"), (sabotage.allow_one_step, "without deciding")],
)
def test_a_worker_that_lacks_most_modules_still_says_why_it_failed(harm, cause):
    plan = plan_run(procs=3, seed=1, protocol="aspnes-herlihy")
    with Crew() as crew:
        crew.call(harm)
        assert cause in plan.report(plan.carry_out(crew)).incomplete


def test_python_workers_that_come_after_light_ones_have_every_module():
    class Root(shmcons.Algorithm):
        def __init__(self, procs, layout):
            layout.add("UNUSED", 1)

        def process(self, port, seat):
            return sys.modules["math"].isqrt(49), sys.modules["zlib"].crc32(b"")

    light, heavy = (plan_run(procs=2, seed=1, protocol=each) for each in ("gossip", Root))
    with Crew() as crew:
        assert light.report(light.carry_out(crew)).value in (0, 1)
        assert heavy.report(heavy.carry_out(crew)).results == [(7, 0)] * 2
