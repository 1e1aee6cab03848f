"""The interpreter's own threads, locks and clock, whatever gevent, eventlet or freezegun have patched."""

from importlib.machinery import BuiltinImporter
from importlib.util import module_from_spec
from typing import TYPE_CHECKING, Any


def _fresh(name: str) -> Any:
    """A second copy of a built-in module. Patches go to the first."""
    module = module_from_spec(BuiltinImporter.find_spec(name))  # type: ignore[arg-type]
    BuiltinImporter.exec_module(module)
    return module


if TYPE_CHECKING:
    import _thread as thread
    import time
else:
    thread, time = _fresh("_thread"), _fresh("time")

__all__ = ["thread", "time"]
