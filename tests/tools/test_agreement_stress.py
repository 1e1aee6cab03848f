import os
from collections import Counter
from unittest.mock import patch

import pytest
from handles.agreement_support import file_of
from support import eventually

from shmcons import Agreement
from shmcons.blocks.seats import Claim
from shmcons.live.launcher_client import LauncherClient
from shmcons.registers.payload import store_bytes
from shmcons.tools.stress.handles.agreement import AgreementCalls
from shmcons.tools.stress.handles.caller import DAEMONISE, HANDLERS, REENTER
from shmcons.tools.stress.handles.run import launchers_name, stress_agreement, stress_handle

pytestmark = pytest.mark.slow

HANDLE, REDUCTION = "shmcons.handles.agreement.handle", "shmcons.protocols.values.reduction"


@pytest.fixture
def launcher():
    with LauncherClient() as launcher:
        yield launcher


class SharedSeat(Claim):
    def take(self, seats):
        return 0


class NoSeat(Claim):
    def take(self, seats):
        return None


class TrustedNumber(Claim):
    def __init__(self, block):
        super().__init__(block)
        self.number = block.descriptor.fileno()

    def release(self):
        super().release()
        if "memfd" in os.readlink(f"/proc/self/fd/{self.number}"):
            os.write(self.number, b"!")


def store_reversed(port, address, data):
    store_bytes(port, address, data[:1] + data[:0:-1])


def swallowing(self, value, propose=Agreement.propose):
    try:
        return propose(self, value)
    except KeyboardInterrupt:
        return propose(self, value)


def test_runs_are_clean_and_draw_every_fault(launcher):
    runs = [stress_agreement(launcher, seed) for seed in range(80)]
    assert [run[:3] for run in runs if run.violation or run.hang] == []
    counts = sum((Counter(run.counts) for run in runs), Counter())
    assert set(counts) == {"runs", "crowded_runs", "contested", "kills", "stops", *HANDLERS}
    assert sum(bool(run.counts["contested"]) for run in runs) >= 4
    assert not file_of(launcher.call(launchers_name)).exists()


def test_the_block_of_an_unfinished_run_goes_with_the_launcher():
    with LauncherClient() as launcher:
        name = launcher.call(launchers_name)
        Agreement(name).close()
    eventually(lambda: not file_of(name).exists())


@pytest.mark.parametrize(
    ("target", "mutant", "complaints"),
    [
        (f"{REDUCTION}.Reduction.is_uncontested", lambda *_: True, ("agreement is broken", "all won")),
        (f"{REDUCTION}.store_bytes", store_reversed, ("validity is broken",)),
        (f"{REDUCTION}.Reduction.publish", lambda *_: 1 / 0, ("ZeroDivisionError",)),
        (f"{HANDLE}.Claim", SharedSeat, ("agreement is broken", "validity", "won", "damaged")),
        (f"{HANDLE}.Claim", NoSeat, ("stayed held", "deadlock")),
        (f"{HANDLE}.Claim", TrustedNumber, ("was harmed",)),
        (f"{HANDLE}.Agreement.propose", swallowing, ("swallowed",)),
    ],
    ids=["no contest", "invented", "raises", "shared seat", "no seat", "reused number", "swallowed"],
)
def test_a_broken_agreement_is_caught(launcher, target, mutant, complaints):
    class Broken(AgreementCalls):
        handlers = {TrustedNumber: (DAEMONISE,), SharedSeat: (REENTER,)}.get(mutant, HANDLERS)

        def process(self, port, seat):
            with patch(target, mutant):
                return super().process(port, seat)

    runs = (stress_handle(launcher, seed, Broken) for seed in range(1000))
    failed = next(run for run in runs if run.violation or run.hang)
    assert any(complaint in (failed.violation or failed.hang) for complaint in complaints), failed[:3]
    assert failed.block
