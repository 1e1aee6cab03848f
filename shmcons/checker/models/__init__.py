"""The memory models of the search. Each is one object, and nothing else knows what a store does.

In reading order: base.py, the interface; sc.py, sequential consistency; tso.py, x86; c11/, C, C++ and Rust.
"""

from shmcons.checker.graph import Graph
from shmcons.checker.models.base import MemoryModel
from shmcons.checker.models.c11.model import C11
from shmcons.checker.models.sc import SequentialConsistency
from shmcons.checker.models.tso import TotalStoreOrder
from shmcons.checker.system import System

MODELS: dict[str, type[MemoryModel]] = {"sc": SequentialConsistency, "tso": TotalStoreOrder, "c11": C11}


def check_model(memory: object) -> str:
    if not isinstance(memory, str) or memory not in MODELS:
        raise ValueError(f"memory must be 'c11', 'sc' or 'tso', not {memory!r}")
    return memory


def model_of(system: System, graph: Graph) -> MemoryModel:
    return MODELS[system.memory](system, graph)
