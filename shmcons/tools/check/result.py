"""The result of one check, as plain data."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

from shmcons.checker.verdict import HOLDS, INCOMPLETE, VIOLATED
from shmcons.render.recording import Recording

TOTALS = ("states", "cut_off", "seconds")


@dataclass(frozen=True)
class Searched:
    """docs/checking.md describes the fields."""

    part: str
    procs: int
    size: str
    kills: int
    restarts: int | None
    """None for any number."""
    forever: bool
    memory: str
    states: int
    cut_off: int
    seconds: float
    verdict: str
    broken: str | None
    reason: str | None
    spin: str | None
    sometimes: dict[str, bool]
    counterexample: Recording | None = field(repr=False, compare=False)
    require: str | None = None
    checked: tuple[str, ...] = ()
    most_steps: int | None = None
    fences: list[dict[str, Any]] | None = None
    bounds: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return self.verdict == HOLDS

    def to_dict(self) -> dict[str, Any]:
        plain = {each.name: getattr(self, each.name) for each in fields(self)}
        counterexample = plain.pop("counterexample")
        lists = {"checked": list(self.checked), "bounds": list(self.bounds)}
        return {**plain, **lists, "trace": counterexample and counterexample.steps}


_Searched = TypeVar("_Searched", bound=Searched)


def overall(results: Iterable[Searched]) -> str:
    return worst(results).verdict


def worst(results: Iterable[_Searched]) -> _Searched:
    return max(results, key=lambda result: (HOLDS, INCOMPLETE, VIOLATED).index(result.verdict))
