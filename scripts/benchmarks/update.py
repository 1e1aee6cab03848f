"""Time a shared counter: Cell.update beside its peers, each written as well as we know how.

In a round, all workers add 1 as fast as they can for a fixed time. The figure is that time divided by the
additions of them all, which the counter must then equal. Files lie on tmpfs, and nothing is synced.
"""

import fcntl
import json
import mmap
import os
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import filelock
import redis

import shmcons
from benchmarks.agreement_contenders import Redis, Setting
from benchmarks.spread import spread
from shmcons.blocks.folder import current_folder
from shmcons.handles.values import decode, encode
from shmcons.live.lifetime import end_children, fork_child
from shmcons.render.terminal import say, table

Add = Callable[[], int]
"""Adds 1, and gives the new count."""
Connect = Callable[[], Add]
"""Called in each worker, once."""

OURS, FLOCK = "shmcons Cell", "flock, our encoding"
RIVALS = "filelock", "sqlite", "redis"

_JSON = (lambda value: json.dumps(value).encode()), json.loads
_LINE = 8  # words in a cache line


def _add_one(count: int) -> int:
    return count + 1


def _add_in_dict(value: dict[str, int]) -> dict[str, int]:
    value["count"] += 1
    return value


def _cell(setting: Setting, start: Any = 0, function: Any = _add_one) -> Connect:
    cell = shmcons.Cell(str(setting.directory), start)
    cell.remove()  # the workers inherit it, so it needs no name and cannot be left behind
    return lambda: partial(cell.update, function)


def _locked_map(
    setting: Setting,
    start: Any = 0,
    function: Any = _add_one,
    codec: Any = (encode, decode),
    library: bool = False,
) -> Connect:
    """A length byte and a value, under flock or under the filelock library."""
    (dump, load), memory, path = codec, mmap.mmap(-1, 256), setting.directory / "lock"
    memory.write(bytes([len(dump(start))]) + dump(start))
    flock, exclusive, unlock = fcntl.flock, fcntl.LOCK_EX, fcntl.LOCK_UN

    def connect() -> Add:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT)
        lock = filelock.FileLock(path) if library else nullcontext()

        def under_flock() -> Any:
            flock(descriptor, exclusive)
            try:
                value = function(load(memory[1 : 1 + memory[0]]))
                data = dump(value)
                memory[0] = size = len(data)
                memory[1 : 1 + size] = data
                return value
            finally:
                flock(descriptor, unlock)

        def under_filelock() -> Any:
            with lock.acquire(poll_interval=0.0002):  # its default is 50 ms
                value = function(load(memory[1 : 1 + memory[0]]))
                data = dump(value)
                memory[0 : 1 + len(data)] = bytes([len(data)]) + data
                return value

        return under_filelock if library else under_flock

    return connect


def _sqlite(setting: Setting) -> Connect:
    path = setting.directory / "db"
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE counter AS SELECT 0 AS count")

    def connect() -> Add:
        database = sqlite3.connect(path, timeout=60, isolation_level=None)
        database.execute("PRAGMA synchronous = OFF")
        return lambda: database.execute("UPDATE counter SET count = count + 1 RETURNING count").fetchall()[0][
            0
        ]

    return connect


def _redis(setting: Setting) -> Connect:
    socket = Redis(setting).socket
    return lambda: partial(redis.Redis(unix_socket_path=socket, single_connection_client=True).incr, b"count")


_IN_DICT = {"start": {"count": 0}, "function": _add_in_dict}
CONTENDERS: dict[str, Callable[[Setting], Connect]] = {
    OURS: _cell,
    FLOCK: _locked_map,
    "flock, json module": partial(_locked_map, codec=_JSON),
    "filelock": partial(_locked_map, library=True),
    "sqlite": _sqlite,
    "redis": _redis,
    f"{OURS}, a dict": partial(_cell, **_IN_DICT),
    f"{FLOCK}, a dict": partial(_locked_map, **_IN_DICT),
}


class Crew:
    """One contender's workers, asleep between rounds."""

    def __init__(self, connect: Connect, workers: int, cleanup: ExitStack) -> None:
        self.workers = workers
        self.words = memoryview(mmap.mmap(-1, 8 * _LINE * (1 + workers))).cast(
            "q"
        )  # running; then each's row
        self.gate, self.opener = os.pipe()
        self.reports, self.reporter = os.pipe()
        for end in self.gate, self.opener, self.reports, self.reporter:
            cleanup.callback(os.close, end)
        cleanup.callback(
            end_children, [fork_child(partial(self._work, connect, each)) for each in range(workers)]
        )

    def play(self, seconds: float) -> float:
        """Microseconds for each addition."""
        before, self.words[0] = sum(self.words[_LINE::_LINE]), True
        began = time.perf_counter()
        os.write(self.opener, bytes(self.workers))
        time.sleep(seconds)
        self.words[0], elapsed = False, time.perf_counter() - began
        if b"?" in b"".join(os.read(self.reports, 1) for _ in range(self.workers)):
            raise shmcons.IncompleteError("a worker of the benchmark failed")
        total, counted = sum(self.words[_LINE::_LINE]), max(self.words[_LINE + 1 :: _LINE])
        if total != counted:
            raise shmcons.ViolationError(f"{total:,} additions made a count of {counted:,}")
        return 1e6 * elapsed / max(total - before, 1)

    def _work(self, connect: Connect, worker: int) -> None:
        words, row, count, last = self.words, _LINE * (1 + worker), 0, 0
        try:
            add = connect()
            while os.read(self.gate, 1):
                while words[0]:
                    last = add()
                    count += 1
                words[row], words[row + 1] = count, last["count"] if isinstance(last, dict) else last
                os.write(self.reporter, b"!")
        finally:
            os.write(self.reporter, b"?")


def measure(
    rounds: int, redis_server: str | None, workers: Sequence[int] = (1, 4, 64), seconds: float = 0.15
) -> list[dict[str, Any]]:
    server = shutil.which(redis_server or "redis-server")
    names, results = [name for name in CONTENDERS if server or name != "redis"], []
    for count in workers:
        with ExitStack() as cleanup:
            crews = {}
            for name in names:
                place = cleanup.enter_context(
                    tempfile.TemporaryDirectory(prefix="bench-update-", dir=current_folder())
                )
                setting = Setting(cleanup, Path(place), 0, server and os.path.abspath(server))
                crews[name] = Crew(CONTENDERS[name](setting), count, cleanup)
            _, *played = [{name: crews[name].play(seconds) for name in names} for _ in range(1 + rounds)]
        figures = {
            name: {
                "microseconds": spread([each[name] for each in played]),
                "ours_against": spread([each[_ours_for(name)] / each[name] for each in played]),
            }
            for name in names
        }
        results.append({"workers": count, "contenders": figures})
    return results


def _ours_for(name: str) -> str:
    return f"{OURS}, a dict" if name.endswith("a dict") else OURS


def render(results: list[dict[str, Any]]) -> None:
    say("Updating a counter: microseconds for each update, and the Cell's time over that", "bold")
    headings = [text for size in results for text in (f"{size['workers']} at once", "Cell ÷ it")]
    rows = (
        [name, *(round(each["median"], 3) for size in results for each in size["contenders"][name].values())]
        for name in results[0]["contenders"]
    )
    table(["", *headings], rows)
    say()
