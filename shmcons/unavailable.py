"""Makes a placeholder for a public name that cannot work here. It can be imported, and refuses to be used."""

from collections.abc import Callable
from typing import Any, NoReturn


class Unavailable(type):
    _refuse: Callable[[str], NoReturn]

    def __call__(cls, *_: Any, **__: Any) -> NoReturn:
        cls._refuse(f"shmcons.{cls.__name__}")

    def __getitem__(cls, _: Any) -> "Unavailable":
        return cls

    def __getattr__(cls, method: str) -> "Unavailable":
        if method.startswith("_"):
            raise AttributeError(method)
        return cls


def unavailable(name: str, refuse: Callable[[str], NoReturn]) -> Unavailable:
    """A class that calls `refuse` when it is used."""
    return Unavailable(name, (), {"__doc__": "Not available here. Calling it says why.", "_refuse": refuse})
