"""How release 4e52ffb made the blocks in monitor_1/. They are never made again.

Each group of three ran on a clock of our own, sent a message each, and stopped without leaving.
"""

import gzip
import itertools
import json
import sys
from pathlib import Path

from shmcons import Monitor
from shmcons.blocks.named import path_of
from shmcons.handles import monitor

GROUPS = {  # the first microsecond, and the options
    "plain": (10**6, {}),
    "echoes": (10**6, {"gamma": 600, "lazy": True}),
    "faked-clock": (1_577_836_800 * 10**6, {}),
}

for label, (start, options) in GROUPS.items():
    name, monitor._now = f"stored monitor {label}", itertools.count(start, 1000).__next__
    options = {"procs": 3, "delta": 600, **options}
    group = [Monitor(name, thread=False, predicates={"up": lambda: True}, **options) for _ in range(3)]
    for member in group * 30:
        member.step()
    for member in group:
        member.broadcast(b"last words of seat %d" % member.seat)
    plan, stem = group[0]._plan, Path(sys.argv[1], label)
    regions = [plan.scores, plan.clocks, plan.pings, plan.links, plan.ends, plan.cursors, plan.logs]
    stem.with_suffix(".gz").write_bytes(gzip.compress(Path(path_of(name)).read_bytes(), mtime=0))
    places = {region.name: [region.start, *region.shape] for region in regions}
    stem.with_suffix(".json").write_text(json.dumps({"options": options, "regions": places}) + "\n")
    group[0].remove()
