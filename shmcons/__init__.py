"""Wait-free agreement among OS processes over shared memory, from loads and stores alone."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING

from shmcons import dependencies as _dependencies
from shmcons import linux as _linux
from shmcons.unavailable import unavailable as _unavailable

if sys.version_info < (3, 10):  # noqa: UP036  # a clone can be imported without pip's check
    raise ImportError("shmcons needs Python 3.10 or later")

__version__ = "0.4.0"

if TYPE_CHECKING:
    from shmcons import examples as examples
    from shmcons.algorithms.base import Algorithm
    from shmcons.algorithms.blocking import Condition, Layout, Lock, Semaphore
    from shmcons.algorithms.port import AlgorithmPort
    from shmcons.errors import (
        BlockError,
        Error,
        IncompleteError,
        LeaseLost,
        MissingBlockError,
        NoRoomError,
        SeatError,
        ViolationError,
    )
    from shmcons.handles.agreement.handle import Agreement, Decision, decide
    from shmcons.handles.cell import Cell
    from shmcons.handles.consensus import Consensus
    from shmcons.handles.lease import Lease, Term
    from shmcons.handles.monitor import Monitor
    from shmcons.handles.names import names, remove
    from shmcons.handles.once import once, once_async
    from shmcons.protocols.binary.constants import Constants
    from shmcons.render.recording import replay
    from shmcons.runs.report import Report
    from shmcons.runs.run import consensus, run
    from shmcons.runs.simulate import simulate
    from shmcons.sim.gates.gate import Gate, Setting
    from shmcons.sim.scheduler import Scheduler, SeesValues
    from shmcons.tools.attack.search import attack
    from shmcons.tools.check.explore import explore
    from shmcons.tools.check.run import check
    from shmcons.tools.odds.run import odds
    from shmcons.tools.stress.run import stress
    from shmcons.tools.sweep.run import sweep

__all__ = [
    "Agreement",
    "Algorithm",
    "AlgorithmPort",
    "BlockError",
    "Cell",
    "Condition",
    "Consensus",
    "Constants",
    "Decision",
    "Error",
    "Gate",
    "IncompleteError",
    "Layout",
    "Lease",
    "LeaseLost",
    "Lock",
    "MissingBlockError",
    "Monitor",
    "NoRoomError",
    "Report",
    "Scheduler",
    "SeatError",
    "SeesValues",
    "Semaphore",
    "Setting",
    "Term",
    "ViolationError",
    "attack",
    "check",
    "consensus",
    "decide",
    "explore",
    "names",
    "odds",
    "once",
    "once_async",
    "remove",
    "replay",
    "run",
    "simulate",
    "stress",
    "sweep",
]

# Exported lazily, so that a worker imports neither numpy nor rich.
_HOMES = {
    "algorithms.base": ("Algorithm",),
    "algorithms.blocking": ("Condition", "Layout", "Lock", "Semaphore"),
    "algorithms.port": ("AlgorithmPort",),
    "handles.names": ("names", "remove"),
    "tools.check.explore": ("explore",),
    "errors": (
        "BlockError",
        "Error",
        "IncompleteError",
        "LeaseLost",
        "MissingBlockError",
        "NoRoomError",
        "SeatError",
        "ViolationError",
    ),
    "handles.agreement.handle": ("Agreement", "Decision", "decide"),
    "handles.cell": ("Cell",),
    "handles.consensus": ("Consensus",),
    "handles.lease": ("Lease", "Term"),
    "handles.monitor": ("Monitor",),
    "handles.once": ("once", "once_async"),
    "tools.attack.search": ("attack",),
    "tools.check.run": ("check",),
    "tools.odds.run": ("odds",),
    "render.recording": ("replay",),
    "runs.report": ("Report",),
    "runs.run": ("consensus", "run"),
    "runs.simulate": ("simulate",),
    "tools.stress.run": ("stress",),
    "tools.sweep.run": ("sweep",),
    "protocols.binary.constants": ("Constants",),
    "sim.gates.gate": ("Gate", "Setting"),
    "sim.scheduler": ("Scheduler", "SeesValues"),
}


def _export(name: str) -> object:
    for home, exported in _HOMES.items():
        if name in exported:
            return globals().setdefault(name, _fetch(home, name))
    if name == "examples":
        return import_module("shmcons.examples")
    raise AttributeError(f"module 'shmcons' has no attribute {name!r}")


def _fetch(home: str, name: str) -> object:
    if not _linux.has_module(home):
        return _unavailable(name, _linux.refuse)
    try:
        return getattr(import_module(f"shmcons.{home}"), name)
    except ModuleNotFoundError as error:
        if error.name not in _dependencies.LIBRARIES:
            raise
        return _unavailable(name, _dependencies.refuse)


if not TYPE_CHECKING:  # or a type checker would accept any misspelt name
    __getattr__ = _export


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
