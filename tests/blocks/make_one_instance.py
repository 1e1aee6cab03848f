"""Write the stored blocks in one_instance/. Once released, they must not be made again."""

import gzip
from pathlib import Path

from shmcons import Agreement
from shmcons.blocks.named import open_named
from shmcons.handles.agreement.plan import plan_of
from shmcons.handles.values import encode
from shmcons.registers.port import Port

STORE = Path(__file__).with_name("one_instance")

if __name__ == "__main__":
    STORE.mkdir()
    for protocol in "gossip", "aumann-bender":
        name = f"one instance/{protocol}"
        with Agreement(name, procs=8, max_bytes=16, protocol=protocol) as agreement:
            block = open_named(name)
            reduction, port = plan_of(block).reduction, Port(block.registers)
            reduction.publish(port, encode("seat 7"), 7, 0)
            port.store(reduction.door, 1)
            reduction.contest(port, 7, 0)
            (STORE / f"{protocol}.gz").write_bytes(gzip.compress(Path(block.path).read_bytes(), mtime=0))
            agreement.remove()
