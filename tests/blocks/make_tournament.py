"""Write the stored block in tournament/. Once released, it must not be made again."""

import gzip
from pathlib import Path

from shmcons import Agreement
from shmcons.blocks.named import open_named
from shmcons.handles.agreement.plan import plan_of
from shmcons.handles.values import encode
from shmcons.protocols.binary.tournament.words import RESULT
from shmcons.registers.port import Port

STORE, NAME = Path(__file__).with_name("tournament"), "stored/tournament"

if __name__ == "__main__":
    STORE.mkdir()
    with Agreement(NAME, procs=40, slots=3, max_bytes=16, protocol="tournament") as agreement:
        block = open_named(NAME)
        plan, port = plan_of(block), Port(block.registers)
        # In each slot a champion has decided seat 37: far from a newcomer at seat 0, beside it, and on it.
        for slot, champion in enumerate([37, 1, 0]):
            plan.reduction.publish(port, encode("seat 37"), 37, slot)
            port.store(plan.reduction.door + slot, 1)
            plan.reduction.propose_digit(port, slot, 37, champion)
        instance, matches = plan.layout.regions[-1][2, 0], plan.binary.regions[0]
        for match in range(2, 40):  # the last champion died before it told anyone
            port.store(instance + matches[match, RESULT], 0)
        (STORE / "tournament.gz").write_bytes(gzip.compress(Path(block.path).read_bytes(), mtime=0))
        agreement.remove()
