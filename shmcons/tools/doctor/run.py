"""Tries what the protocols assume of this machine, and reads the limits that a run can meet."""

import platform
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from shmcons import linux
from shmcons.arguments import MAX_PROCS
from shmcons.live import block
from shmcons.live.resources import bytes_per_worker, cpu_count, free_resources
from shmcons.protocols.binary.constants import Constants
from shmcons.protocols.binary.registry import DEFAULT, build
from shmcons.registers.port import ENGINE, check_machine
from shmcons.tools.doctor import litmus, pair

_TRIALS = 1_000_000
_HELPERS = 2  # the launcher and its resource tracker
_SIZES = (MAX_PROCS, 1024, 256, 64, 8)

_RunPair = Callable[[Sequence[pair.Side], int], memoryview]


def examine(portable: bool = False) -> dict[str, Any]:
    """The keys of the JSON, which docs/guide.md describes."""
    check_machine()
    portable, cpus = linux.is_portable(portable), cpu_count()
    run_pair = pair.run_portably if portable else pair.run_forked
    buffering = _store_buffering(run_pair) if cpus > 1 else dict.fromkeys(("trials", "unfenced", "fenced"), 0)
    messages, early, torn = _messages(run_pair) if cpus > 1 else (0, 0, 0)
    is_faulty = buffering["fenced"] or early or torn
    handles, limits = _handles_and_limits()
    return {
        "engine": ENGINE,
        "portable": portable,
        "machine": platform.machine(),
        "python": platform.python_version(),
        "cpus": cpus,
        "store_buffering": buffering,
        "message_passing": {"trials": messages, "reordered": early},
        "torn": torn,
        "sound": False if is_faulty else True if buffering["trials"] and messages else None,
        **handles,
        "limits": limits,
        "room_for": next((procs for procs in _SIZES if _fits(procs, limits, portable)), 0),
    }


def _store_buffering(run_pair: _RunPair) -> dict[str, int]:
    rounds = 2 * _TRIALS
    sides = [partial(litmus.buffer_stores, side=side, rounds=rounds) for side in (0, 1)]
    words = np.frombuffer(run_pair(sides, litmus.RESULTS + 2 * rounds), np.int64)
    results = words[litmus.RESULTS :].reshape(2, _TRIALS, 2)
    trials = int(results.all(axis=(0, 2)).sum())
    unfenced, fenced = (results[:, :trials] == 2).all(axis=0).sum(axis=0).tolist()
    return {"trials": trials, "unfenced": unfenced, "fenced": fenced}


def _messages(run_pair: _RunPair) -> list[int]:
    sides = litmus.send_messages, partial(litmus.receive_messages, wanted=_TRIALS)
    return run_pair(sides, litmus.RESULTS).cast("Q")[litmus.COUNTS :][:3].tolist()


def _handles_and_limits() -> tuple[dict[str, Any], dict[str, int | None]]:
    if linux.IS_LINUX:
        from shmcons.tools.doctor import linux_only

        return linux_only.try_handles(), linux_only.read_limits()
    limits = {"shm_bytes": None, **free_resources(portable=True)._asdict(), "descriptors": None}
    return {"handles_problem": "they need Linux", "logout_warning": None}, limits


def _fits(procs: int, limits: dict[str, int | None], portable: bool) -> bool:
    block_bytes = 8 * build(DEFAULT, procs, Constants()).words
    needs = [
        (block_bytes, limits["shm_bytes"]),
        (block_bytes, block.free_bytes()),
        (block_bytes, limits["address_bytes"]),
        (block_bytes + procs * bytes_per_worker(portable), limits["memory_bytes"]),
        (procs + _HELPERS, limits["processes"]),
    ]
    return all(limit is None or need < limit for need, limit in needs)
