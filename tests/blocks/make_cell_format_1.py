"""How cell_format_1/ was made. It is kept to explain those files, which must never be made again."""

import gzip
from pathlib import Path

from shmcons import Cell, Lease, once
from shmcons.blocks.named import open_named, path_of
from shmcons.handles.cell.plan import plan_of
from shmcons.handles.values import encode
from shmcons.registers.port import Port

HOME = Path(__file__).with_name("cell_format_1")


def cell(name):
    """Seat 5 wins version 4, and then dies in the race for version 5, too far ahead to be beaten."""
    with Cell(name, ["default"], procs=3, max_bytes=40) as handle:
        for word in "one", "two", "three":
            handle.update(lambda _, word=word: word)
    block = open_named(name)
    protocol, port = plan_of(block).protocol, Port(block.registers)
    protocol.compare_and_set(port, 5, 3, encode({"four": "é"}))
    protocol.begin(port, 5, 4, encode(b"a dead writer's"))
    protocol.race.turn(port, 5, 5)


def main():
    HOME.mkdir()
    makers = {
        "cell": cell,
        "new cell": lambda name: Cell(name, ["default"], procs=1, max_bytes=40),
        "lease": lambda name: Lease(name, floor=1 << 60).acquire().release(),
        "once": lambda name: once(name, lambda: {"path": "/data"}),
    }
    for kind, make in makers.items():
        make(name := f"format 1: {kind}")
        file = Path(path_of(name))
        (HOME / f"{kind.replace(' ', '-')}.gz").write_bytes(gzip.compress(file.read_bytes(), mtime=0))
        file.unlink()


if __name__ == "__main__":
    main()
