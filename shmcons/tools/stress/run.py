"""The stress campaign: many real runs on warm workers, each with the faults that its seed draws."""

import json
import os
import shlex
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import count
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

from shmcons.algorithms.setup import FAULTS
from shmcons.arguments import MAX_PROCS, Progress, duration, whole
from shmcons.catalogue.setups import (
    Protocol,
    address_of,
    is_built_in,
    is_on_a_bit,
    most_procs,
    name_of,
    set_up,
)
from shmcons.linux import is_portable
from shmcons.live.launcher_client import LauncherClient
from shmcons.protocols.binary.registry import DEFAULT
from shmcons.protocols.timeliness import asynchrony
from shmcons.runs.facts import shortcoming
from shmcons.runs.inputs import as_text, choose_inputs, is_pattern
from shmcons.runs.plan import choose_seed
from shmcons.runs.report import Report
from shmcons.runs.run import plan_run
from shmcons.tools.stress.mix import draw_real_run, draw_size
from shmcons.tools.stress.result import Digest, Failure, StressReport, add_up, digest
from shmcons.tools.stress.side_run import SideRun
from shmcons.traces.attempts import KILL
from shmcons.traces.contention import decode

DEFAULT_SECONDS = 10

_SIDES_EVERY = 32
_MOST_PORTABLE_DRAWN = 64  # each is an interpreter, and stays warm for the rest of the campaign


def stress(
    *,
    procs: int | None = None,
    runs: int | None = None,
    seconds: float | None = None,
    seed: int | None = None,
    protocol: Protocol = DEFAULT,
    inputs: str | Iterable[int] | None = None,
    timeliness: bool = False,
    timeout: float | None = None,
    portable: bool = False,
    progress: Progress | None = None,
) -> StressReport:
    """Stress until the first failure or Ctrl-C, which the report tells of. Run i has seed `seed` + i."""
    if runs is not None and seconds is not None:
        raise ValueError("give runs or seconds, not both")
    limit = duration("seconds", DEFAULT_SECONDS if seconds is None else seconds)
    if runs is not None:
        limit = whole("runs", runs, 1)
    if inputs is not None and not is_pattern(inputs):
        inputs = choose_inputs(inputs, procs, 0)
        procs = len(inputs)
    portable = is_portable(portable)
    campaign = _Campaign(
        procs, protocol, None if inputs is None else as_text(inputs), bool(timeliness), timeout, portable
    )
    first, began = choose_seed(seed), time.monotonic()
    failure, interrupted = None, False
    with LauncherClient(portable) as launcher:
        try:
            for index in count():
                done = time.monotonic() - began if runs is None else index
                if failure or (index and done >= limit):
                    break
                if progress:
                    progress(f"{index:,} runs", done, limit)
                failure = campaign.try_seed(launcher, first + index)
        except KeyboardInterrupt:
            interrupted = True
    if not failure and launcher.left_processes():
        failure = Failure("leftovers", "a process outlived the campaign")
    if not failure and campaign.idleness and not campaign.has_judged:
        failure = Failure("unjudged", campaign.idleness)
    totals = add_up(campaign.runs, campaign.sides, failure)
    return StressReport(
        procs, name_of(protocol), portable, first, time.monotonic() - began, interrupted, **totals
    )


class _Campaign:
    def __init__(
        self,
        procs: int | None,
        protocol: Protocol,
        inputs: str | None,
        timeliness: bool,
        timeout: float | None,
        portable: bool,
    ) -> None:
        self.most = min(most_procs(protocol), asynchrony.MAX_PROCS if timeliness else MAX_PROCS)
        name = "procs, with timeliness," if timeliness else "procs"
        self.procs = None if procs is None else whole(name, procs, 1, self.most)
        self.protocol, self.timeliness, self.timeout, self.portable = protocol, timeliness, timeout, portable
        self.stresses_handles = is_built_in(protocol) and not portable
        self.inputs: dict[str, Any] = {} if inputs is None else {"inputs": inputs}
        self.runs: list[Digest] = []
        self.idleness: str | None = None
        self.has_judged = False
        self.sides = {name: Counter[str]() for name in ("named", "cells")}

    def try_seed(self, launcher: LauncherClient, seed: int) -> Failure | None:
        random = Random(f"mix {seed}")
        procs = self.procs or draw_size(
            random, min(self.most, _MOST_PORTABLE_DRAWN) if self.portable else self.most
        )
        plan = plan_run(
            procs=procs,
            seed=seed,
            protocol=self.protocol,
            timeliness=self.timeliness,
            timeout=self.timeout,
            portable=self.portable,
            **self.draw_mix(random, procs) | self.inputs,
        )
        finished = plan.carry_out(launcher)
        report = plan.report(finished)
        self.runs.append(digest(report, finished.asynchrony))
        if report.violation:
            return self.keep("violations", report.violation, seed, report)
        if report.evidence.is_idle:  # which is a failure only if no other run does more
            self.idleness = report.incomplete
        elif cause := shortcoming(report):
            return self.keep("unjudged" if report.evidence.is_unjudged else "hangs", cause, seed, report)
        elif not any(each["fault"] for each in report.attempts):
            self.has_judged = True
        for name, (remainder, stress_side) in _sides().items() if self.stresses_handles else ():
            if seed % _SIDES_EVERY == remainder:
                side = stress_side(launcher, seed)
                self.sides[name].update(side.counts)
                if cause := side.violation or side.hang:
                    return self.keep(
                        "violations" if side.violation else "hangs", f"by name, {cause}", seed, side
                    )
        return None

    def draw_mix(self, random: Random, procs: int) -> dict[str, Any]:
        if is_built_in(self.protocol):
            return draw_real_run(random, str(self.protocol), procs)
        setup, mix = set_up(self.protocol, procs), draw_real_run(random, DEFAULT, procs)
        spared = {fault: 0 for fault in FAULTS if fault not in setup.algorithm.survives}
        mix["resume"] |= KILL in spared  # to the others, a stop that never ends is a kill
        return {**mix, **spared, "constants": None, **({} if is_on_a_bit(setup) else {"inputs": "half"})}

    def keep(self, kind: str, cause: str, seed: int, run: Report | SideRun) -> Failure:
        flags = {
            "procs": self.procs,
            "protocol": address_of(self.protocol),
            **self.inputs,
            "timeout": self.timeout,
            "seed": seed,
        }
        words = [f"--{flag}={value}" for flag, value in flags.items() if value not in (None, DEFAULT)]
        switches = ["--timeliness"] * self.timeliness + ["--portable"] * self.portable
        command = shlex.join(["shmcons", "stress", *words, "--runs=1", *switches])
        try:
            folder = Path(tempfile.mkdtemp(prefix=f"shmcons-failure-{seed}-", dir=os.getcwd()))
            (folder / "command.txt").write_text(f"{command}\n")
            _save(folder, run)
        except OSError as error:  # the failure matters more than its files
            return Failure(kind, f"{cause} (not saved: {error.strerror})", command)
        return Failure(kind, cause, command, str(folder))


def _sides() -> dict[str, tuple[int, Callable[[LauncherClient, int], SideRun]]]:
    """Each stresses one kind of handle, with the seeds that leave this remainder. They need Linux."""
    from shmcons.tools.stress.handles.run import stress_agreement, stress_cells

    return {"named": (0, stress_agreement), "cells": (16, stress_cells)}


def _save(folder: Path, run: Report | SideRun) -> None:
    if isinstance(run, SideRun):
        (folder / "block.bin").write_bytes(run.block)
        document = {key: value for key, value in run._asdict().items() if key != "block"}
    else:
        (folder / "block.bin").write_bytes(run.evidence.outcome.memory)
        document = {**run.to_dict(), "layout": [region.as_row() for region in run.evidence.regions]}
        if run.evidence.outcome.traces is not None:
            np.savez(
                folder / "traces.npz",
                *(np.column_stack(decode(each)) for each in run.evidence.outcome.traces),
            )
    (folder / "report.json").write_text(json.dumps(document, indent=1))
