"""What stands for a public name that cannot work here. It serves for imports and annotations, and no more."""

from collections.abc import Callable
from typing import Any, NoReturn


class StandIn(type):
    _refuse: Callable[[str], NoReturn]

    def __call__(cls, *_: Any, **__: Any) -> NoReturn:
        cls._refuse(f"shmcons.{cls.__name__}")

    def __getitem__(cls, _: Any) -> "StandIn":
        return cls

    def __getattr__(cls, method: str) -> "StandIn":
        if method.startswith("_"):
            raise AttributeError(method)
        return cls


def stand_in(name: str, refuse: Callable[[str], NoReturn]) -> StandIn:
    """A class that calls `refuse` when it is used."""
    return StandIn(name, (), {"__doc__": "Not available here. Calling it says why.", "_refuse": refuse})
