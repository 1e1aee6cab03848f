"""Users' classes, by name."""

from functools import reduce
from importlib import import_module
from typing import Any

from shmcons.algorithms.places import blaming


def import_class(name: str) -> Any:
    """The class that 'module:Class' names. The module may be given as its file, 'module.py'."""
    module, _, attribute = name.partition(":")
    with blaming(f"cannot load {name}"):
        return reduce(
            getattr, attribute.split("."), import_module(module.removeprefix("./").removesuffix(".py"))
        )
