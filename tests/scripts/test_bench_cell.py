import shutil

import pytest
from support import ROOT

import shmcons

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def scripts(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")


def test_every_counter_is_timed_and_ends_at_the_number_of_its_additions(capsys):
    from benchmarks import update

    (size,) = results = update.measure(2, None, workers=[2], seconds=0.01)
    assert set(update.CONTENDERS) - set(size["contenders"]) == (
        set() if shutil.which("redis-server") else {"redis"}
    )
    update.render(results)
    assert "sqlite" in capsys.readouterr().out


def test_a_counter_that_miscounts_is_not_timed(monkeypatch):
    from benchmarks import update

    monkeypatch.setattr(update, "CONTENDERS", {update.OURS: lambda _: lambda: lambda: 1})
    with pytest.raises(shmcons.ViolationError, match="made a count of 1"):
        update.measure(20, None, workers=[2], seconds=0.01)


def test_a_lease_is_timed_beside_filelock_and_flock(capsys):
    from benchmarks import locks

    locks.render(results := locks.measure(2, seconds=0.05, workers=3, tasks=(10,)))
    assert set(results["crowd"]) == set(results["cycle_busy"]) == {locks.OURS, "filelock", "flock"}
    assert "a finished once" in capsys.readouterr().out


def test_takeovers_are_timed_and_none_comes_early(capsys, monkeypatch):
    from benchmarks import takeover

    monkeypatch.setattr(takeover, "IDLERS", {"Lease": takeover.IDLERS["Lease"]})
    takeover.render(results := takeover.measure(2, idle_seconds=0.01))
    assert set(results["killed_ms"]) == set(takeover.CONTENDERS)
    assert "SIGSTOP" in capsys.readouterr().out
