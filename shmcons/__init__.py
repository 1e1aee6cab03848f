"""Wait-free agreement among OS processes over shared memory, from loads and stores alone."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING

if sys.platform != "linux" or sys.version_info < (3, 10):
    raise ImportError("shmcons needs Linux and Python 3.10 or later")

__version__ = "0.1.0"

if TYPE_CHECKING:
    from shmcons.checker.exploration import explore
    from shmcons.errors import BlockError, Error, IncompleteError, SeatError, ViolationError
    from shmcons.handles.agreement.handle import Agreement, Decision, decide
    from shmcons.handles.consensus import Consensus
    from shmcons.handles.monitor import Monitor
    from shmcons.lab.report import Report
    from shmcons.lab.run import consensus, run
    from shmcons.lab.simulate import simulate
    from shmcons.lab.stress import stress
    from shmcons.protocols.binary.constants import Constants
    from shmcons.sim.scheduler import Scheduler, SeesValues

__all__ = [
    "Agreement",
    "BlockError",
    "Consensus",
    "Constants",
    "Decision",
    "Error",
    "IncompleteError",
    "Monitor",
    "Report",
    "Scheduler",
    "SeatError",
    "SeesValues",
    "ViolationError",
    "consensus",
    "decide",
    "explore",
    "run",
    "simulate",
    "stress",
]

# Exported lazily, so that a worker imports neither numpy nor rich.
_HOMES = {
    "errors": ("BlockError", "Error", "IncompleteError", "LeaseLost", "SeatError", "ViolationError"),
    "handles.cell": ("Cell",),
    "handles.lease": ("Lease",),
    "handles.once": ("once", "once_async"),
    "lab.attack": ("attack",),
    "handles.agreement.handle": ("Agreement", "Decision", "decide"),
    "handles.consensus": ("Consensus",),
    "handles.monitor": ("Monitor",),
    "lab.report": ("Report",),
    "lab.run": ("consensus", "run"),
    "lab.simulate": ("simulate",),
    "lab.stress": ("stress",),
    "protocols.binary.constants": ("Constants",),
    "checker.exploration": ("explore",),
    "sim.scheduler": ("Scheduler", "SeesValues"),
}


def __getattr__(name: str) -> object:
    for home, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"shmcons.{home}"), name)
            return globals()[name]
    raise AttributeError(f"module 'shmcons' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
