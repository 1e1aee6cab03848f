import os
import signal

import psutil
import pytest
from agreement_support import resources

from shmcons.blocks.seats import Claim
from shmcons.handles.agreement import handle
from shmcons.lab.survey import survey
from shmcons.live import named_stress
from shmcons.live.named_stress import stress_agreement
from shmcons.protocols.values import reduction
from shmcons.protocols.values.reduction import Reduction
from shmcons.registers.payload import store_bytes


def first_failure(field):
    """Each mutant below fails a tenth of the runs or more, so 300 clean ones have odds below 1e-13."""
    return next(filter(None, (getattr(stress_agreement(seed), field) for seed in range(300))), "")


class SharedSeat(Claim):
    def take(self, seats):
        return 0


def store_reversed(port, address, data):
    store_bytes(port, address, data[:1] + data[:0:-1])


def test_runs_are_clean_and_not_empty():
    runs = [stress_agreement(seed) for seed in range(60)]
    assert [run for run in runs if run.violation or run.hang] == []
    assert any(run.callers > run.seats + 1 for run in runs)  # the late caller never competes for a seat
    assert any(run.kills for run in runs)
    assert any(run.stops for run in runs)
    assert any(run.contested for run in runs)


def test_a_run_leaves_nothing(monkeypatch):
    stress_agreement(0)  # starts the resource tracker
    before = resources(), psutil.Process().children()
    name = f"shmcons stress of {os.getpid()}"
    monkeypatch.setattr(named_stress.secrets, "token_hex", lambda _: name.removeprefix("shmcons stress "))
    for seed in range(5):
        stress_agreement(seed)
    assert (resources(), psutil.Process().children()) == before
    assert name not in [block["name"] for block in survey()[0]]


@pytest.mark.parametrize(
    ("owner", "method", "mutant", "complaints"),
    [
        (Reduction, "is_uncontested", lambda *_: True, ("agreement is broken", "all won")),
        (handle, "Claim", SharedSeat, ("agreement is broken", "validity", "won")),
        (reduction, "store_bytes", store_reversed, ("validity is broken",)),
    ],
    ids=["no contest", "a shared seat", "an invented value"],
)
def test_a_broken_agreement_is_caught(monkeypatch, owner, method, mutant, complaints):
    monkeypatch.setattr(owner, method, mutant)
    violation = first_failure("violation")
    assert any(complaint in violation for complaint in complaints), violation


def test_a_caller_that_never_returns_is_a_hang(monkeypatch):
    monkeypatch.setattr(named_stress, "PATIENCE", 0.2)
    monkeypatch.setattr(Reduction, "publish", lambda *_: signal.pause())
    assert "did not return" in first_failure("hang")


def test_a_caller_that_raises_is_reported(monkeypatch):
    monkeypatch.setattr(Reduction, "publish", lambda *_: 1 / 0)
    assert "ZeroDivisionError" in first_failure("hang")
