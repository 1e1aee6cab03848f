"""Write the stored blocks that test_format.py opens: python tests/blocks/make_format_1.py

Once version 1 has been released, they must not be made again: a release that cannot open them would
lose its users' decisions.
"""

import gzip
import json
from pathlib import Path

from shmcons import Agreement
from shmcons.blocks.named import open_named
from shmcons.handles.agreement.plan import plan_of
from shmcons.handles.values import encode
from shmcons.protocols.binary.registry import BUILT_IN
from shmcons.registers.port import Port

STORE = Path(__file__).with_name("format_1")

DECIDED = [b"\0\xff", "grün", -8080, {"a": [1.5, None, True]}, "long " * 18]
HALF_WAY = {
    "only published": "newcomer",
    "died in the shortcut": "seat 2",
    "died between instances": "seat 1",
    "died after the instances": "seat 3",
}
"""The slots after the decided ones, and what a newcomer at seat 0 must get from each."""


def fill(name: str, protocol: str) -> None:
    slots = len(DECIDED) + len(HALF_WAY)
    with Agreement(name, procs=4, slots=slots, max_bytes=100, protocol=protocol) as agreement:
        for slot, value in enumerate(DECIDED):
            agreement.propose(value, slot)
    block = open_named(name)
    reduction, port = plan_of(block).reduction, Port(block.registers)
    _, shortcut, between, after = half_way = range(len(DECIDED), slots)
    for slot in half_way:
        for seat in 1, 2, 3:
            reduction.publish(port, encode(f"seat {seat}"), seat, slot)
    reduction.is_uncontested(port, 2, shortcut)
    for slot in between, after:
        port.store(reduction.door + slot, 1)
        port.store(reduction.contested + slot, 1)
    reduction.propose_bit(port, between * reduction.bits, 1, 1)
    reduction.contest(port, 3, after)


def main() -> None:
    STORE.mkdir(exist_ok=True)
    for protocol in BUILT_IN:
        name = f"format 1/{protocol} ✓"
        Agreement(name).remove()
        fill(name, protocol)
        block = open_named(name)
        plan = plan_of(block)
        facts = {
            "name": name,
            "path": block.path,
            "regions": [f"{region.name} {list(region.shape)}" for region in plan.layout.regions],
            "instance": [f"{region.name} {list(region.shape)}" for region in plan.binary.regions],
        }
        (STORE / f"{protocol}.json").write_text(json.dumps(facts, indent=1) + "\n")
        (STORE / f"{protocol}.gz").write_bytes(gzip.compress(Path(block.path).read_bytes(), mtime=0))
        block.remove()


if __name__ == "__main__":
    main()
