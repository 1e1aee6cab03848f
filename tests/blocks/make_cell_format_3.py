"""How cell_format_3/ was made. It is kept to explain those files, which must never be made again."""

import gzip
import os
import tempfile
from pathlib import Path
from unittest.mock import patch

from shmcons import Lease, once
from shmcons.blocks.named import path_of

HOME = Path(__file__).with_name("cell_format_3")


def slots(name):
    """Their holder ends without releasing them."""
    if os.fork() == 0:
        for slot in range(2):
            Lease(name, floor=(1 << 60) + 10 * slot, slots=2).acquire()
        os._exit(0)
    os.wait()
    return path_of(name)


def short(name):
    once(name, lambda: {"path": "/data"})
    return path_of(name)


def rerun(name):
    once(name, lambda: "x" * 300, max_bytes=300)
    once(name, lambda: "é" * 100, valid=lambda _: False)
    return path_of(name)


def tokens(name):
    """One lease has raised the high-water mark to 2**59, and another has left a link."""
    Lease("linked", floor=(1 << 61) - 1).acquire().release()
    with (
        patch("shmcons.handles.lease.bid.wall_ns", lambda: 1000 << 59),
        patch("shmcons.handles.lease.tokens.wall_ns", lambda: 1000 << 59),
    ):
        Lease(name).acquire().release()
    return f"{os.environ['SHMCONS_DIR']}/shmcons.tokens.u{os.geteuid()}"


def main():
    HOME.mkdir()
    for make in slots, short, rerun, tokens:
        with tempfile.TemporaryDirectory() as os.environ["SHMCONS_DIR"]:
            file = Path(make(f"format 3: {make.__name__}"))
            (HOME / f"{make.__name__}.gz").write_bytes(gzip.compress(file.read_bytes(), mtime=0))


if __name__ == "__main__":
    main()
