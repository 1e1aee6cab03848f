"""What an attack found, and the command that repeats it."""

import shlex
from dataclasses import dataclass, field, fields
from typing import Any

from shmcons.catalogue.setups import address_of
from shmcons.protocols.binary.constants import Constants
from shmcons.render.viewable import Viewable
from shmcons.runs.inputs import as_text
from shmcons.runs.report import Report


@dataclass(frozen=True)
class Finding(Viewable):
    """The fields are the keys of the JSON; docs/attack.md describes them."""

    protocol: str
    procs: int
    maximise: str
    seed: int
    runs: int
    seconds: float
    lockstep: int
    worst: int
    schedule: str
    command: str
    violation: str | None
    incomplete: str | None
    unfinished: str | None
    ranking: list[dict[str, Any]] = field(repr=False)
    report: Report = field(repr=False)

    def __bool__(self) -> bool:
        return not (self.violation or self.incomplete)

    def to_dict(self) -> dict[str, Any]:
        public = {each.name: getattr(self, each.name) for each in fields(self)}
        return {**public, "report": self.report.to_dict()}

    def _page(self) -> Any:
        page = self.report._page()
        found = f"The worst of {self.runs:,} runs. To repeat it: {self.command}"
        return page._replace(lines=[*page.lines, found])

    def _repr_html_(self) -> str | None:
        return None if self.report.evidence.outcome.traces is None else super()._repr_html_()


def command_for(settings: dict[str, Any], procs: int, schedule: str, seed: int) -> str:
    """`settings` are the keywords that every run of the attack gave to `simulate`."""
    constants: Constants = settings.get("constants") or Constants()
    words = ["--protocol", address_of(settings["protocol"]), "--procs", procs]
    words += ["--schedule", schedule, "--seed", seed]
    if (inputs := settings.get("inputs")) is not None:
        words += ["--inputs", as_text(inputs)]
    if memory := settings.get("memory"):
        words += ["--memory", memory]
    for name, value in constants.overrides().items():
        words += ["--set", f"{name}={value}"]
    return shlex.join(["shmcons", "simulate", *map(str, words)])
