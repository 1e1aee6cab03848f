"""Wait-free agreement among OS processes over shared memory, from loads and stores alone."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING

if sys.platform != "linux" or sys.version_info < (3, 10):
    raise ImportError("shmcons needs Linux and Python 3.10 or later")

__version__ = "0.1.0"

if TYPE_CHECKING:
    from shmcons.algorithms.base import Algorithm
    from shmcons.algorithms.port import AlgorithmPort
    from shmcons.checker.exploration import explore
    from shmcons.errors import BlockError, Error, IncompleteError, SeatError, ViolationError
    from shmcons.handles.agreement.handle import Agreement, Decision, decide
    from shmcons.handles.consensus import Consensus
    from shmcons.handles.monitor import Monitor
    from shmcons.lab.check import check
    from shmcons.lab.recording import replay
    from shmcons.lab.report import Report
    from shmcons.lab.run import consensus, run
    from shmcons.lab.simulate import simulate
    from shmcons.lab.stress import stress
    from shmcons.lab.sweep_report import sweep
    from shmcons.protocols.binary.constants import Constants
    from shmcons.registers.layout import Layout
    from shmcons.sim.scheduler import Scheduler, SeesValues

__all__ = [
    "Agreement",
    "Algorithm",
    "AlgorithmPort",
    "BlockError",
    "Consensus",
    "Constants",
    "Decision",
    "Error",
    "IncompleteError",
    "Layout",
    "Monitor",
    "Report",
    "Scheduler",
    "SeatError",
    "SeesValues",
    "ViolationError",
    "check",
    "consensus",
    "decide",
    "explore",
    "replay",
    "run",
    "simulate",
    "stress",
    "sweep",
]

# Exported lazily, so that a worker imports neither numpy nor rich.
_HOMES = {
    "algorithms.base": ("Algorithm",),
    "lab.check": ("check",),
    "lab.recording": ("replay",),
    "lab.sweep_report": ("sweep",),
    "algorithms.port": ("AlgorithmPort",),
    "registers.layout": ("Layout",),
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
    if name == "examples":
        return import_module("shmcons.examples")
    raise AttributeError(f"module 'shmcons' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
