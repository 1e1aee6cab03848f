"""Imports a user's class from a name such as 'module:Class'."""

import os
import sys
from functools import reduce
from importlib import import_module
from typing import Any

from shmcons.algorithms.places import blaming


def import_class(name: str) -> Any:
    """The class that 'module:Class' names. The module may be given as its file, 'module.py'."""
    module, _, attribute = name.partition(":")
    module = module.removeprefix("./").removesuffix(".py")
    if os.sep in module:
        raise ValueError(
            f"cannot load {name}: give module:Class, from the module's folder or with that on PYTHONPATH"
        )
    with blaming(f"cannot load {name}"):
        loaded = import_module(module)
        is_missing = not hasattr(loaded, attribute.partition(".")[0])
        if not (is_missing and module in sys.stdlib_module_names):
            return reduce(getattr, attribute.split("."), loaded)
    raise ValueError(
        f"cannot load {name}: {loaded!r} has no {attribute}. Python has its own {module}, so rename yours"
    )
