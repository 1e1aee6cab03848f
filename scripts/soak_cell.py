#!/usr/bin/env python
"""Draw ids from one Cell under kills, stops and interrupts. Exit 1 if an id repeats or the block grows."""

import argparse
import json
import mmap
import os
import random
import signal
import sys
import time
from collections import Counter
from contextlib import suppress
from functools import partial

import numpy as np

import shmcons
from shmcons.blocks.named import path_of
from shmcons.live.lifetime import end_children, fork_child

FAULTS = {"kills": signal.SIGKILL, "stops": signal.SIGSTOP, "interrupts": signal.SIGUSR1}


def draw_ids(cell: shmcons.Cell, tally: memoryview) -> None:
    calling = False

    def interrupt(*_: object) -> None:
        nonlocal calling
        if calling:
            calling = False
            raise KeyboardInterrupt

    signal.signal(signal.SIGUSR1, interrupt)
    drawn = 0
    while drawn < len(tally):
        with suppress(KeyboardInterrupt):
            calling = True
            drawn = cell.update(lambda last: last + 1)
            calling = False
            if drawn < len(tally):
                tally[drawn] += 1


def soak(cell: shmcons.Cell, tallies: list[memoryview], rng: random.Random) -> Counter[str]:
    """Strike a worker about once a millisecond, until all the ids are drawn."""
    signal.signal(signal.SIGUSR1, signal.SIG_IGN)  # until a new worker has its handler
    pids = [fork_child(partial(draw_ids, cell, tally)) for tally in tallies]
    struck, stopped = Counter[str](), []
    try:
        while cell.get()[0] < len(tallies[0]) - 1 and not struck["crashes"]:
            time.sleep(rng.uniform(0, 0.002))
            worker, (fault,) = rng.randrange(len(pids)), rng.choices(list(FAULTS), (1, 2, 4))
            os.kill(pids[worker], FAULTS[fault])
            struck[fault] += 1
            if fault == "kills":
                struck["crashes"] += os.waitstatus_to_exitcode(os.waitpid(pids[worker], 0)[1]) > 0
                pids[worker] = fork_child(partial(draw_ids, cell, tallies[worker]))
            elif fault == "stops":
                stopped.append(worker)
                if len(stopped) > len(pids) // 2:
                    os.kill(pids[stopped.pop(rng.randrange(len(stopped)))], signal.SIGCONT)
    finally:
        end_children(pids)
    return struck


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--updates", type=int, default=10_000_000)
    parser.add_argument("--workers", type=int, default=8)
    parser.add_argument("--procs", type=int, help="the cell's; below --workers, some claim a seat each call")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    name = f"soak {os.getpid()}"
    tallies = [memoryview(mmap.mmap(-1, options.updates + 1)) for _ in range(options.workers)]
    cell, began = shmcons.Cell(name, procs=options.procs), time.monotonic()
    try:
        before = os.stat(path_of(name))
        struck = soak(cell, tallies, random.Random(options.seed))
        after, (version, value) = os.stat(path_of(name)), cell.get()
    finally:
        cell.remove()
    handed_out = sum(np.frombuffer(tally, np.uint8) for tally in tallies)[1:]
    repeated, unreported = int((handed_out > 1).sum()), int((handed_out == 0).sum())
    grown = 512 * (after.st_blocks - before.st_blocks) or after.st_size - before.st_size
    # Only a call that was killed or interrupted may use an id up without reporting it.
    explained = unreported <= struck["kills"] + struck["interrupts"] + options.workers
    held = not (repeated or grown or struck["crashes"]) and explained and version == value
    found = {"updates": options.updates, **struck, "repeated": repeated, "unreported": unreported}
    found |= {"bytes": after.st_size, "grown": grown, "seconds": round(time.monotonic() - began, 1)}
    print(json.dumps({**found, "held": held}))
    return 0 if held else 1


if __name__ == "__main__":
    sys.exit(main())
