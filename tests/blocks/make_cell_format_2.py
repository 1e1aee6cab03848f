"""How cell_format_2/ was made. It is kept to explain those files, which must never be made again."""

import gzip
from pathlib import Path

from shmcons import Lease, once
from shmcons.blocks.named import open_named, path_of
from shmcons.blocks.seats import Claim

HOME = Path(__file__).with_name("cell_format_2")


def slots(name):
    leases = [Lease(name, floor=(1 << 60) + 10 * slot, slots=3) for slot in range(3)]
    for term in [lease.acquire() for lease in leases]:
        term.release()


def long_result(name):
    """A first runner fails, and seat 0 is busy for the second. So the result lies at seat 1."""
    try:
        once(name, lambda: 1 / 0, max_bytes=300)
    except ZeroDivisionError:
        with Claim(open_named(name)) as claim:
            claim.take([0])
            once(name, lambda: "é" * 100)


def main():
    HOME.mkdir()
    makers = {
        "slots": slots,
        "short": lambda name: once(name, lambda: {"path": "/data"}),
        "long": long_result,
    }
    for kind, make in makers.items():
        make(name := f"format 2: {kind}")
        file = Path(path_of(name))
        (HOME / f"{kind}.gz").write_bytes(gzip.compress(file.read_bytes(), mtime=0))
        file.unlink()


if __name__ == "__main__":
    main()
