"""Tries what the protocols assume of this machine, and reads the limits that a run can meet."""

import mmap
import os
import platform
import resource
import secrets
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from shmcons.arguments import MAX_PROCS
from shmcons.blocks import room
from shmcons.blocks.block import DIRECTORY
from shmcons.blocks.named import open_named
from shmcons.blocks.seats import Claim, is_held
from shmcons.errors import Error, IncompleteError
from shmcons.live.lifetime import end_children, fork_child
from shmcons.protocols.binary.constants import Constants
from shmcons.protocols.binary.registry import DEFAULT, build
from shmcons.registers.port import ENGINE, Port, check_machine
from shmcons.runs.run import BYTES_PER_WORKER
from shmcons.tools.doctor import litmus

_TRIALS = 1_000_000
_NANOSECONDS = 2 * 10**9  # for each of the two experiments, at most
_HELPERS = 2  # the launcher and its resource tracker
_SIZES = (MAX_PROCS, 1024, 256, 64, 8)


def examine() -> dict[str, Any]:
    """The keys of the JSON, which docs/guide.md describes."""
    check_machine()
    cpus = sorted(os.sched_getaffinity(0))
    pair = [cpus[0], cpus[-1]]
    buffering = (
        _store_buffering(pair) if len(cpus) > 1 else dict.fromkeys(("trials", "unfenced", "fenced"), 0)
    )
    messages, early, torn = _messages(pair) if len(cpus) > 1 else (0, 0, 0)
    is_faulty, limits = buffering["fenced"] or early or torn, _limits()
    return {
        "engine": ENGINE,
        "machine": platform.machine(),
        "python": platform.python_version(),
        "cpus": len(cpus),
        "store_buffering": buffering,
        "message_passing": {"trials": messages, "reordered": early},
        "torn": torn,
        "sound": False if is_faulty else True if buffering["trials"] and messages else None,
        "handles_problem": _try_handles(),
        "limits": limits,
        "room_for": next((procs for procs in _SIZES if _fits(procs, limits)), 0),
    }


def _store_buffering(cpus: Sequence[int]) -> dict[str, int]:
    rounds = 2 * _TRIALS
    sides = [partial(litmus.buffer_stores, side=side, rounds=rounds) for side in (0, 1)]
    results = _run_pinned(sides, cpus, litmus.RESULTS + 2 * rounds)[litmus.RESULTS :].reshape(2, _TRIALS, 2)
    trials = int(results.all(axis=(0, 2)).sum())
    unfenced, fenced = (results[:, :trials] == 2).all(axis=0).sum(axis=0).tolist()
    return {"trials": trials, "unfenced": unfenced, "fenced": fenced}


def _messages(cpus: Sequence[int]) -> list[int]:
    sides = litmus.send_messages, partial(litmus.receive_messages, wanted=_TRIALS)
    return [int(count) for count in _run_pinned(sides, cpus, litmus.RESULTS)[litmus.COUNTS :][:3]]


def _run_pinned(sides: Sequence[Callable[..., None]], cpus: Sequence[int], words: int) -> Any:
    """The words that the sides leave."""
    memory, deadline = mmap.mmap(-1, 8 * words), time.monotonic_ns() + _NANOSECONDS

    def take_part(side: Callable[..., None], cpu: int) -> None:
        os.sched_setaffinity(0, [cpu])
        side(Port(memory, cpu), deadline=deadline)

    children: list[int] = []
    try:
        children.extend(fork_child(partial(take_part, *pair)) for pair in zip(sides, cpus, strict=True))
        for child in children:
            ending = os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
            if not ending or ending.si_status:
                raise IncompleteError("a process of the litmus test was killed; try again")
    finally:
        end_children(children)
    return np.frombuffer(memory, np.int64)


def _try_handles() -> str | None:
    """What keeps handles from working here, if anything does. Sandboxes lack some of their system calls."""
    name = f"shmcons doctor {secrets.token_hex(8)}"
    try:
        block = open_named(name, lambda: ({"kind": "doctor"}, 1))
        block.remove()
        with Claim(block) as first, Claim(block) as second:
            seats = first.take([0]), second.take([0, 1])
            if seats != (0, 1) or not is_held(block, 0):
                return "a lock on an open file description does not keep a second holder from a seat"
        return "a seat stays held after its release" if is_held(block, 0) else None
    except Error as error:
        return str(error)


def _limits() -> dict[str, int | None]:
    return {
        "shm_bytes": room.largest_file(DIRECTORY),
        "memory_bytes": room.free_memory(),
        "address_bytes": room.free_address_space(),
        "processes": room.free_processes(),
        "descriptors": room.ulimit(resource.RLIMIT_NOFILE),
    }


def _fits(procs: int, limits: dict[str, int | None]) -> bool:
    block_bytes = 8 * build(DEFAULT, procs, Constants()).words
    needs = {
        "shm_bytes": block_bytes,
        "address_bytes": block_bytes,
        "memory_bytes": block_bytes + procs * BYTES_PER_WORKER,
        "processes": procs + _HELPERS,
    }
    return all(limit is None or needs.get(name, 0) < limit for name, limit in limits.items())
