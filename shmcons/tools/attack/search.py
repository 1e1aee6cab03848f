"""`attack`: simulates run after run under schedules that see no values, and keeps the worst."""

import math
import time
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from random import Random
from typing import Any

from shmcons.arguments import MAX_PROCS, Progress, duration, whole
from shmcons.catalogue.setups import Protocol
from shmcons.errors import Error
from shmcons.files import AnyPath, check_writable
from shmcons.protocols.binary.constants import Constants
from shmcons.protocols.binary.registry import DEFAULT
from shmcons.runs.plan import choose_seed
from shmcons.runs.report import Report
from shmcons.runs.simulate import simulate
from shmcons.sim.registry import make_scheduler
from shmcons.tools.attack.finding import Finding, command_for
from shmcons.tools.attack.moves import Moves

MEASURES = ("hot_spot", "work", "fallbacks")
DEFAULT_SECONDS = 10

_RANKED = 10
_MEAN_RANK = 4  # of the schedule that is varied next


def attack(
    protocol: Protocol = DEFAULT,
    *,
    procs: int | None = None,
    maximise: str = "hot_spot",
    seconds: float | None = None,
    runs: int | None = None,
    seed: int | None = None,
    schedules: Iterable[str] = (),
    inputs: str | Iterable[int] | None = None,
    constants: Constants | None = None,
    memory: str | None = None,
    save: AnyPath | None = None,
    progress: Progress | None = None,
) -> Finding:
    """Search for `seconds`, or for `runs` runs, which repeat exactly from a seed. `schedules` go first.

    A run that breaks safety or cannot finish ends the search, and is the finding. `save` keeps the
    worst run for `replay`.
    """
    if maximise not in MEASURES:
        raise ValueError(f"maximise must be one of {', '.join(MEASURES)}, not {maximise!r}")
    if runs is not None and seconds is not None:
        raise ValueError("give runs or seconds, not both")
    limit = duration("seconds", DEFAULT_SECONDS if seconds is None else seconds)
    most_runs = math.inf if runs is None else whole("runs", runs, 1)
    first = [schedules] if isinstance(schedules, str) else list(schedules)
    for schedule in first:
        if not isinstance(schedule, str):
            raise TypeError(f"schedules must be given as text, not as {schedule!r}")
        make_scheduler(schedule)
    if save is not None:
        check_writable(Path(save).expanduser())
    if isinstance(inputs, Iterator):  # every run needs them
        inputs = list(islice(inputs, MAX_PROCS + 1))
    given = {"protocol": protocol, "procs": procs, "inputs": inputs, "constants": constants, "memory": memory}
    search = _Search({key: value for key, value in given.items() if value is not None}, maximise, seed)
    search.run(first, limit if runs is None else math.inf, most_runs, progress)
    if save is not None:
        search.simulate(search.worst.schedule, search.worst.seed, None, save)
    return search.finding()


class _OutOfTime(BaseException):
    """Ends a run. No protocol can catch it by accident."""


class _Search:
    def __init__(self, settings: dict[str, Any], maximise: str, seed: int | None) -> None:
        self.settings, self.maximise, self.seed = settings, maximise, choose_seed(seed)
        self.random = Random(f"attack {self.seed}")
        self.began = time.monotonic()
        self.runs = 0
        self.scores: dict[str, tuple[int, int]] = {}  # each schedule's worst
        self.unfinished: str | None = None
        self.has_judged = False
        self.worst = self.simulate("lockstep", self.random.getrandbits(32), None)
        self.lockstep = self.score(self.worst)[0]
        self.moves = Moves(self.worst.evidence.regions, self.random)
        self.note("lockstep", self.worst)

    def run(self, first: list[str], seconds: float, runs: float, progress: Progress | None) -> None:
        def look_at_the_time(*_: object) -> None:
            spent = time.monotonic() - self.began
            if progress:
                label = f"{self.runs:,} runs; the worst so far is {self.score(self.worst)[0]:,}"
                progress(label, *((spent, seconds) if runs == math.inf else (self.runs, runs)))
            if spent >= seconds:
                raise _OutOfTime

        opening = iter(dict.fromkeys([*first, *self.moves.opening(self.maximise == "hot_spot")]))
        while self.runs < runs and not _failed(self.worst):
            schedule = next(opening, None) or self.moves.vary(self.parent())
            seed, began = self.random.getrandbits(32), time.monotonic()
            try:
                look_at_the_time()
                self.note(schedule, self.simulate(schedule, seed, look_at_the_time))
            except _OutOfTime:
                if time.monotonic() - began > 2 * self.worst.seconds + 0.1:  # it may have been the worst
                    self.unfinished = command_for(self.settings, self.worst.procs, schedule, seed)
                return

    def simulate(
        self, schedule: str, seed: int, progress: Progress | None, save: AnyPath | None = None
    ) -> Report:
        try:
            return simulate(**self.settings, schedule=schedule, seed=seed, save=save, progress=progress)
        except Error as error:
            if error.report is None:
                raise
            report: Report = error.report
            return report

    def score(self, report: Report) -> tuple[int, int]:
        """Work breaks a tie: a longer run has come nearer to a fallback."""
        return getattr(report, self.maximise) or 0, report.work

    def note(self, schedule: str, report: Report) -> None:
        self.runs += 1
        self.has_judged |= not report.evidence.is_idle
        self.moves.learn(report)
        if _failed(report) or self.score(report) > self.score(self.worst):
            self.worst = report
        self.scores[schedule] = max(self.score(report), self.scores.get(schedule, (0, 0)))

    def ranked(self) -> list[str]:
        return sorted(self.scores, key=self.scores.__getitem__, reverse=True)

    def parent(self) -> str:
        ranked = self.ranked()
        return ranked[int(self.random.expovariate(1 / _MEAN_RANK)) % len(ranked)]

    def finding(self) -> Finding:
        worst = self.worst
        return Finding(
            protocol=worst.protocol,
            procs=worst.procs,
            maximise=self.maximise,
            seed=self.seed,
            runs=self.runs,
            seconds=time.monotonic() - self.began,
            lockstep=self.lockstep,
            worst=self.score(worst)[0],
            schedule=worst.schedule,
            command=command_for(self.settings, worst.procs, worst.schedule, worst.seed),
            violation=worst.violation,
            incomplete=None if worst.evidence.is_idle and self.has_judged else worst.incomplete,
            unfinished=self.unfinished,
            ranking=[{"schedule": each, "worst": self.scores[each][0]} for each in self.ranked()[:_RANKED]],
            report=worst,
        )


def _failed(report: Report) -> bool:
    """An idle run ends no search, since the next one may do more."""
    return bool(report.violation or report.incomplete) and not report.evidence.is_idle
