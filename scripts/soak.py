#!/usr/bin/env python
"""Soak a Cell or leases under real kills, stops and interrupts, which strike at any instruction.

cell    Workers draw ids. It fails if an id repeats or the block grows.
lease   Workers take a few leases that come and go, and enter each term again. It fails if two hold one at
        once, a token does not rise, or a sweep at the end leaves a block.
"""

import argparse
import json
import mmap
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

import shmcons
from shmcons.blocks.folder import current_folder
from shmcons.blocks.named import path_of
from shmcons.handles.lease.sweep import sweep
from shmcons.live.lifetime import end_children, fork_child

FAULTS = {"kills": signal.SIGKILL, "stops": signal.SIGSTOP, "interrupts": signal.SIGUSR1}
KEYS = 8
TOKEN, BLOCK, TERMS, BLOCKS = range(4)  # the words of a key: its last token and block, and counts of both


def repeat(call: Callable[[], object], record: Callable[[Any], object]) -> None:
    """For ever. An interrupt may strike the call, and never the recording of its result."""
    calling = False

    def interrupt(*_: object) -> None:
        nonlocal calling
        if calling:
            calling = False
            raise KeyboardInterrupt

    signal.signal(signal.SIGUSR1, interrupt)
    while True:
        with suppress(KeyboardInterrupt):
            calling = True
            result = call()
            calling = False
            record(result)


def strike(workers: list[Callable[[], None]], is_done: Callable[[], bool], seed: int) -> Counter[str]:
    """Strike a worker about once a millisecond, until the work is done or one has crashed."""
    signal.signal(signal.SIGUSR1, signal.SIG_IGN)  # until a new worker has its handler
    pids, rng = [*map(fork_child, workers)], random.Random(seed)
    struck, stopped = Counter[str](), []
    try:
        while not is_done() and not struck["crashes"]:
            time.sleep(rng.uniform(0, 0.002))
            worker, (fault,) = rng.randrange(len(pids)), rng.choices(list(FAULTS), (1, 2, 4))
            os.kill(pids[worker], FAULTS[fault])
            struck[fault] += 1
            if fault == "kills":
                struck["crashes"] += os.waitstatus_to_exitcode(os.waitpid(pids[worker], 0)[1]) > 0
                pids[worker] = fork_child(workers[worker])
            elif fault == "stops":
                stopped.append(worker)
                if len(stopped) > len(pids) // 2:
                    os.kill(pids[stopped.pop(rng.randrange(len(stopped)))], signal.SIGCONT)
        ended = (os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) for pid in pids)
        struck["crashes"] += sum(map(bool, ended))
    finally:
        end_children(pids)
    return struck


def soak_cell(options: argparse.Namespace) -> dict[str, Any]:
    def tally(counts: memoryview, drawn: int) -> None:
        if drawn < len(counts):
            counts[drawn] += 1

    count, cell = options.count or 10_000_000, shmcons.Cell("ids", procs=options.procs)
    tallies = [memoryview(mmap.mmap(-1, count + 1)) for _ in range(options.workers)]
    draw = partial(cell.update, lambda last: last + 1)
    before = os.stat(path_of("ids"))
    workers: Any = [partial(repeat, draw, partial(tally, each)) for each in tallies]
    struck = strike(workers, lambda: cell.get()[0] >= count, options.seed)
    after, (version, value) = os.stat(path_of("ids")), cell.get()
    handed_out = sum(np.frombuffer(each, np.uint8) for each in tallies)[1:]
    repeated, unreported = int((handed_out > 1).sum()), int((handed_out == 0).sum())
    grown = 512 * (after.st_blocks - before.st_blocks) or after.st_size - before.st_size
    # Only a call that was killed or interrupted may use an id up without reporting it.
    explained = unreported <= struck["kills"] + struck["interrupts"] + options.workers
    held = not (repeated or grown or struck["crashes"]) and explained and version == value
    found = {"updates": count, **struck, "repeated": repeated, "unreported": unreported}
    return {**found, "bytes": after.st_size, "grown": grown, "held": held}


def take_a_turn(keys: Any) -> None:
    key = random.randrange(KEYS)
    name, words = f"key {key}", keys[key]
    try:
        with shmcons.Lease(name).acquire(timeout=0.002) as term:
            assert term.token > words[TOKEN], "a token did not rise"
            words[TOKEN], block = term.token, os.stat(path_of(name)).st_ino
            words[TERMS] += 1
            words[BLOCKS] += block != words[BLOCK]
            words[BLOCK] = block
            with shmcons.Lease(name).acquire() as inner:
                assert inner.token == term.token, "a holder did not enter its term again"
            os.sched_yield()
            assert words[TOKEN] == term.token and not term.lost, "two held one lease"
    except TimeoutError:
        pass


def soak_leases(options: argparse.Namespace) -> dict[str, Any]:
    count = options.count or 200_000
    keys = np.frombuffer(mmap.mmap(-1, 8 * 4 * KEYS), np.int64).reshape(KEYS, 4)
    workers: Any = [partial(repeat, partial(take_a_turn, keys), id)] * options.workers
    struck = strike(workers, lambda: keys[:, TERMS].sum() >= count, options.seed)
    sweep(current_folder())
    left = [file for file in os.listdir(current_folder()) if not file.startswith("shmcons.tokens.")]
    found = {"terms": int(keys[:, TERMS].sum()), "blocks": int(keys[:, BLOCKS].sum()), **struck}
    return {**found, "left": left, "held": not (left or struck["crashes"])}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("handle", choices=["cell", "lease"])
    parser.add_argument("--count", type=int, help="updates (default: ten million) or terms (200,000)")
    parser.add_argument("--workers", type=int, default=8)
    parser.add_argument("--procs", type=int, help="the cell's; below --workers, some claim a seat each call")
    parser.add_argument("--seed", type=int, default=0)
    options, began = parser.parse_args(), time.monotonic()
    with tempfile.TemporaryDirectory(prefix="soak-", dir=current_folder()) as os.environ["SHMCONS_DIR"]:
        found = (soak_cell if options.handle == "cell" else soak_leases)(options)
    print(json.dumps({**found, "seconds": round(time.monotonic() - began, 1)}))
    return 0 if found["held"] else 1


if __name__ == "__main__":
    sys.exit(main())
