"""Time warm workers agreeing on a value with shmcons and with its peers, then kill and stop one of them.

In a round, one write wakes every worker, and each makes one call on a decision that nobody has touched.
The contenders take turns, in a new order each time. A round has two measures:

  wall  from the wake-up until the last worker has its answer. Waking costs everyone the same, which
        pulls these ratios towards 1; the row "harness only" shows how much.
  call  the mean time that a worker spent inside its call.

On a few cores, shmcons calls seldom overlap enough to run the binary protocol. So the report counts those
that did, and the rows "forced contest" close the shortcut beforehand. The defaults need 400 MB of /dev/shm.
"""

import argparse
import json
import mmap
import os
import random
import select
import shutil
import signal
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import shmcons
from benchmarks.agreement_contenders import CONTENDERS, Contender, Setting
from benchmarks.spread import spread
from shmcons.arguments import duration, whole
from shmcons.blocks.folder import current_folder
from shmcons.live.lifetime import end_children, fork_child
from shmcons.protocols.values.reduction import Instances
from shmcons.registers.port import ENGINE
from shmcons.render.terminal import say, table

YARDSTICK = "symlink"
TARGETS = {"shmcons slot": 1.0, "shmcons decide": 4.0}  # most wall time, against the yardstick
TARGET_WORKERS = 64
WARM_UP_ROUNDS = 10
SURVIVORS = 3

_FIRST_VALUE = 5000  # worker i proposes this plus i
_HUNG = 60.0  # seconds


class Answer(NamedTuple):
    started: int
    ended: int
    value: int
    instances: int
    """The binary instances that this call ran."""


class Round(NamedTuple):
    opened: int
    answers: list[Answer]


class Board:
    """A row of shared words for each worker. Unlike a pipe, it wakes nobody while a round is being timed."""

    WIDTH = 8  # a cache line

    def __init__(self, workers: int) -> None:
        self.words = memoryview(mmap.mmap(-1, 8 * self.WIDTH * workers)).cast("q")

    def post(self, worker: int, turn: int, *answer: int) -> None:
        row = self.WIDTH * worker
        for place, word in enumerate(answer, row + 1):
            self.words[place] = word
        self.words[row] = turn + 1

    def collect(self, turn: int, seconds: float) -> list[Answer]:
        """The answers of this turn: everyone's, or those that came in time."""
        deadline = time.monotonic() + seconds
        while True:
            time.sleep(0.002)
            rows = [row for row in range(0, len(self.words), self.WIDTH) if self.words[row] == turn + 1]
            if self.WIDTH * len(rows) == len(self.words) or time.monotonic() > deadline:
                return [Answer(*self.words[row + 1 : row + 1 + len(Answer._fields)]) for row in rows]


def measure(
    workers: Sequence[int] = (8, 64),
    rounds: int = 100,
    redis_server: str | None = None,
    patience: float = 1.0,
    seed: int = 0,
) -> dict[str, Any]:
    """`patience` is the seconds for which survivors of a fault are watched."""
    workers = [whole("workers", count, 1, 1024) for count in workers]
    rounds, patience = whole("rounds", rounds, 2), duration("patience", patience)
    server = shutil.which(redis_server or "redis-server")
    if redis_server and not server:
        raise ValueError(f"{redis_server} is not a program")
    skipped = {} if server else {"redis": "redis-server is not on PATH; give --redis-server"}
    names, server = [name for name in CONTENDERS if name not in skipped], server and os.path.abspath(server)
    timings = [_time(names, count, rounds, server, random.Random(seed)) for count in workers]
    return {
        "engine": ENGINE,
        "cores": len(os.sched_getaffinity(0)),
        "load_average": os.getloadavg()[0],
        "rounds": rounds,
        "timings": timings,
        "targets": [
            {"contender": name, "at_most": most, **_against_target(timing["contenders"][name], most)}
            for timing in timings
            for name, most in TARGETS.items()
            if timing["workers"] == TARGET_WORKERS
        ],
        "patience": patience,
        "faults": {
            name: _try_faults(name, server, patience)
            for name in names
            if name != "harness only" and "forced" not in name
        },
        "skipped": skipped,
    }


def _against_target(figures: dict[str, Any], most: float) -> dict[str, Any]:
    wall, call = figures["wall_ratio"], figures["call_ratio"]
    return {"wall_ratio": wall, "call_ratio": call, "met": wall <= most}


def _set_up(name: str, cleanup: ExitStack, decisions: int, server: str | None) -> Contender:
    directory = cleanup.enter_context(
        tempfile.TemporaryDirectory(prefix="bench-agreement-", dir=current_folder())
    )
    return CONTENDERS[name](Setting(cleanup, Path(directory), decisions, server))


def _time(names: list[str], workers: int, rounds: int, server: str | None, draw: random.Random) -> Any:
    # Decisions below `workers` are each worker's own, so that all have been first once before any timing.
    timed = range(workers + WARM_UP_ROUNDS, workers + WARM_UP_ROUNDS + rounds)
    turns = [(name, key) for key in range(workers, timed.stop) for name in draw.sample(names, len(names))]
    played: dict[str, list[Round]] = {name: [] for name in names}
    with ExitStack() as cleanup:
        contenders = {name: _set_up(name, cleanup, timed.stop, server) for name in names}
        gates, board, pids = [os.pipe(), os.pipe()], Board(workers), []
        for end in (*gates[0], *gates[1]):
            cleanup.callback(os.close, end)
        cleanup.callback(end_children, pids)
        for worker in range(workers):
            pids.append(fork_child(partial(_work, worker, contenders, turns, gates, board)))
        for turn, (name, decision) in enumerate(turns):
            gate, opener = gates[turn % 2]
            opened = time.monotonic_ns()
            os.write(opener, b"!")
            answers = board.collect(turn, _HUNG)
            os.read(gate, 1)
            if len(answers) < workers:
                raise shmcons.IncompleteError(f"only {len(answers)} of {workers} workers answered for {name}")
            _check_agreement(name, answers)
            contenders[name].forget(decision)
            if decision in timed:
                played[name].append(Round(opened, answers))
    return {"workers": workers, "contenders": {name: _summarise(name, played) for name in names}}


def _work(
    worker: int,
    contenders: dict[str, Contender],
    turns: list[tuple[str, int]],
    gates: list[tuple[int, int]],
    board: Board,
) -> None:
    instances_run, clock = _count_instances(), time.monotonic_ns
    waits = [select.poll() for _ in gates]
    for wait, (gate, _) in zip(waits, gates, strict=True):
        wait.register(gate, select.POLLIN)
    for contender in contenders.values():
        contender.connect()
        contender.agree(*contender.arguments(worker, _FIRST_VALUE + worker))
        contender.forget(worker)
    for turn, (name, decision) in enumerate(turns):
        agree, before = contenders[name].agree, instances_run()
        key, value = contenders[name].arguments(decision, _FIRST_VALUE + worker)
        waits[turn % 2].poll()
        started = clock()
        decided = agree(key, value)
        ended = clock()
        board.post(worker, turn, started, ended, int(decided), instances_run() - before)
    signal.pause()  # an exit would disturb those who are still in the last round


def _count_instances() -> Callable[[], int]:
    """From now on, count the binary instances that this process runs."""
    count, run = 0, Instances.__call__

    def counted(*arguments: Any) -> int:
        nonlocal count
        count += 1
        return run(*arguments)

    Instances.__call__ = counted
    return lambda: count


def _check_agreement(name: str, answers: list[Answer]) -> None:
    if len(values := {answer.value for answer in answers}) > 1:
        raise shmcons.ViolationError(f"with {name}, workers got {sorted(values)}")


def _wall(played: Round) -> float:
    return (max(answer.ended for answer in played.answers) - played.opened) / 1000


def _call(played: Round) -> float:
    return statistics.fmean(answer.ended - answer.started for answer in played.answers) / 1000


def _summarise(name: str, played: dict[str, list[Round]]) -> dict[str, Any]:
    figures: dict[str, Any] = {}
    for key, micros in ("wall", _wall), ("call", _call):
        samples = [micros(one) for one in played[name]]
        figures[f"{key}_us"] = {**spread(samples), "mean": statistics.fmean(samples), "max": max(samples)}
        figures[f"{key}_ratio"] = statistics.median(samples) / statistics.median(
            map(micros, played[YARDSTICK])
        )
    if name.startswith("shmcons"):
        calls = [answer for one in played[name] for answer in one.answers]
        contested = [(answer.ended - answer.started) / 1000 for answer in calls if answer.instances]
        figures["contested"] = {
            "rounds": sum(any(answer.instances for answer in one.answers) for one in played[name]),
            "calls": len(contested),
            "of_calls": len(calls),
            "median_call_us": statistics.median(contested) if contested else None,
        }
    return figures


def _try_faults(name: str, server: str | None, patience: float) -> dict[str, Any]:
    outcomes: dict[str, Any] = {}
    for key, fault in ("killed", signal.SIGKILL), ("stopped", signal.SIGSTOP):
        with ExitStack() as cleanup:
            contender, board, pids = _set_up(name, cleanup, 1, server), Board(SURVIVORS), []
            cleanup.callback(end_children, pids)
            pids.append(fork_child(partial(_fall, contender, fault)))
            state = os.waitid(os.P_PID, pids[0], os.WEXITED | os.WSTOPPED | os.WNOWAIT)
            if state is None or state.si_code == os.CLD_EXITED or state.si_status != fault:
                raise shmcons.IncompleteError(f"the victim of {name} was never {key}")
            for survivor in range(SURVIVORS):
                pids.append(fork_child(partial(_survive, contender, survivor, board)))
            answers = board.collect(0, patience)
            ended = [os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) for pid in pids[1:]]
        _check_agreement(name, answers)
        failed = any(state and state.si_status for state in ended)
        outcome = "agreed" if len(answers) == SURVIVORS else "failed" if failed else "blocked"
        outcomes[key] = {"outcome": outcome, "answered": len(answers), "of": SURVIVORS}
    return {"moment": contender.worst_moment, **outcomes}


def _fall(contender: Contender, fault: signal.Signals) -> None:
    contender.connect()
    contender.fail_midway(*contender.arguments(0, _FIRST_VALUE - 1), partial(os.kill, os.getpid(), fault))


def _survive(contender: Contender, survivor: int, board: Board) -> None:
    contender.connect()
    board.post(survivor, 0, 0, 0, int(contender.agree(*contender.arguments(0, _FIRST_VALUE + survivor))))


def render(result: dict[str, Any]) -> None:
    """Print what `measure` returned."""
    for timing in result["timings"]:
        rows = timing["contenders"].items()
        say(f"{timing['workers']} workers on {result['cores']} cores, {result['rounds']} rounds", "bold")
        headings = ["median µs", "wall", "p10", "p90", f"× {YARDSTICK}", "call", f"× {YARDSTICK}"]
        table(headings, (_timing_row(name, figures) for name, figures in rows))
        headings = ["ran binary instances", "rounds", "calls", "of calls", "median µs of such a call"]
        table(headings, ([name, *row["contested"].values()] for name, row in rows if "contested" in row))
        say()
    for target in result["targets"]:
        say(
            f"{target['contender']} at {TARGET_WORKERS} workers: {target['wall_ratio']:.2f}× {YARDSTICK}, "
            f"target {target['at_most']:g}× {'met' if target['met'] else 'missed'} "
            f"({target['call_ratio']:.2f}× inside the call)"
        )
    say(f"One participant is struck, then {SURVIVORS} others get {result['patience']:g} s to agree", "bold")
    table(
        ["", "struck", "killed", "stopped"],
        (
            [name, row["moment"], row["killed"]["outcome"], row["stopped"]["outcome"]]
            for name, row in result["faults"].items()
        ),
    )
    for name, reason in result["skipped"].items():
        say(f"{name} was left out: {reason}")


def _timing_row(name: str, figures: dict[str, Any]) -> list[object]:
    wall, call = figures["wall_us"], figures["call_us"]
    times = [wall["median"], wall["p10"], wall["p90"]]
    return [name, *times, figures["wall_ratio"], call["median"], figures["call_ratio"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--workers", type=int, nargs="+", default=[8, 64])
    parser.add_argument("--rounds", type=int, default=100, help="timed rounds for each contender")
    parser.add_argument("--redis-server", metavar="PATH", help="default: the one on PATH")
    parser.add_argument("--patience", type=float, default=1.0, help="seconds that survivors of a fault get")
    parser.add_argument("--seed", type=int, default=0, help="draws the contenders' order")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    try:
        result = measure(
            options.workers, options.rounds, options.redis_server, options.patience, options.seed
        )
    except (ValueError, shmcons.Error) as error:
        parser.exit(2 if isinstance(error, ValueError) else 1, f"{parser.prog}: {error}\n")
    if options.json:
        print(json.dumps(result))
    else:
        render(result)


if __name__ == "__main__":
    main()
