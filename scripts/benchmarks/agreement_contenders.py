"""The ways to agree on a value that agreement.py compares, each written as well as we know how.

Files lie on tmpfs, connections stay open, nothing is synced, and whatever can look for a decision before it
takes a lock does so. Each is given its own kind of key and value, made outside the timed call.
"""

import ctypes
import mmap
import multiprocessing
import os
import shlex
import sqlite3
import subprocess
import sysconfig
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import filelock
import redis

import shmcons
from shmcons.blocks.named import open_named, path_of
from shmcons.handles.agreement.plan import plan_of
from shmcons.live.lifetime import die_with
from shmcons.protocols.values.reduction import Reduction
from shmcons.registers.port import Port

Strike = Callable[[], object]
"""Kills or stops the process that calls it."""


class Setting(NamedTuple):
    cleanup: ExitStack
    directory: Path
    """On tmpfs, and this contender's alone."""
    decisions: int
    redis_server: str | None


class Contender:
    """Made in the parent, and inherited by forked workers. Decisions are numbered from 0."""

    worst_moment = ""

    def __init__(self, setting: Setting) -> None:
        self.directory = setting.directory

    def connect(self) -> None:
        """In each worker, once."""

    def arguments(self, decision: int, number: int) -> tuple[Any, Any]:
        return f"{self.directory}/{decision}", str(number)

    def agree(self, key: Any, value: Any) -> Any:
        raise NotImplementedError

    def fail_midway(self, key: Any, value: Any, strike: Strike) -> None:
        """As `agree`, but struck at the worst moment."""
        raise NotImplementedError

    def forget(self, decision: int) -> None:
        """In the parent, once everyone has the decision."""


class Nothing(Contender):
    """The harness alone: what waking the workers costs."""

    def agree(self, key: str, value: str) -> int:
        return 1


class _Shmcons(Contender):
    worst_moment = "holding a seat, with the shortcut closed behind it"

    def fail_midway(self, key: Any, value: Any, strike: Strike) -> None:
        shortcut = Reduction.is_uncontested
        Reduction.is_uncontested = lambda *arguments: (shortcut(*arguments), strike())[0]
        self.agree(key, value)


class FreshName(_Shmcons):
    agree = staticmethod(shmcons.decide)

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        for decision in range(setting.decisions):
            setting.cleanup.callback(self.forget, decision)

    def forget(self, decision: int) -> None:
        Path(path_of(self.arguments(decision, 0)[0])).unlink(missing_ok=True)


class Slot(_Shmcons):
    def __init__(self, setting: Setting, protocol: str | None = None, contested: bool = False) -> None:
        name = str(setting.directory)
        self.agreement = shmcons.Agreement(name, slots=setting.decisions, protocol=protocol)
        block = open_named(name)
        self.agreement.remove()  # the workers inherit it, so it needs no name and cannot be left behind
        setting.cleanup.enter_context(self.agreement)
        if contested:  # as a caller killed inside the shortcut leaves it
            port, door = Port(block.registers), plan_of(block).reduction.door
            for slot in range(setting.decisions):
                port.store(door + slot, 1)

    def arguments(self, decision: int, number: int) -> tuple[int, str]:
        return decision, str(number)

    def agree(self, key: int, value: str) -> Any:
        return self.agreement.propose(value, key).value


class Symlink(Contender):
    worst_moment = "between symlink and readlink"

    def agree(self, key: str, value: str) -> str:
        try:  # noqa: SIM105  # suppress() would slow the yardstick
            os.symlink(value, key)
        except FileExistsError:
            pass
        return os.readlink(key)

    def fail_midway(self, key: str, value: str, strike: Strike) -> None:
        os.symlink(value, key)
        strike()


class ReadlinkFirst(Symlink):
    def agree(self, key: str, value: str) -> str:
        try:
            return os.readlink(key)
        except FileNotFoundError:
            return super().agree(key, value)


class _Words(Contender):
    """A shared word for each decision, so the value is a number that is not 0."""

    def __init__(self, setting: Setting) -> None:
        self.words = memoryview(mmap.mmap(-1, 8 * setting.decisions)).cast("q")

    def arguments(self, decision: int, number: int) -> tuple[int, int]:
        return decision, number


class Lock(_Words):
    worst_moment = "holding the lock"

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.lock = multiprocessing.get_context("fork").Lock()

    def agree(self, key: int, value: int) -> int:
        if not self.words[key]:
            with self.lock:
                if not self.words[key]:
                    self.words[key] = value
        return self.words[key]

    def fail_midway(self, key: int, value: int, strike: Strike) -> None:
        with self.lock:
            strike()


class CompareAndSwap(_Words):
    worst_moment = "just after the instruction"
    SOURCE = """long agree(long *word, long value) {
        long old = __sync_val_compare_and_swap(word, 0, value);
        return old ? old : value;
    }"""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        with tempfile.TemporaryDirectory() as directory:  # /dev/shm is often mounted noexec
            compiler = [*shlex.split(sysconfig.get_config_var("CC")), "-O2", "-shared", "-fPIC", "-xc", "-"]
            subprocess.run([*compiler, "-o", f"{directory}/cas.so"], input=self.SOURCE.encode(), check=True)
            self.agree = ctypes.PyDLL(f"{directory}/cas.so").agree
        self.agree.argtypes, self.agree.restype = (ctypes.c_void_p, ctypes.c_long), ctypes.c_long
        self.address = ctypes.addressof(ctypes.c_char.from_buffer(self.words))

    def arguments(self, decision: int, number: int) -> tuple[int, int]:
        return self.address + 8 * decision, number

    def fail_midway(self, key: int, value: int, strike: Strike) -> None:
        self.agree(key, value)
        strike()


class FileLock(Contender):
    worst_moment = "holding the lock"

    def connect(self) -> None:
        self.lock = filelock.FileLock(self.directory / "lock")
        self.locked = partial(self.lock.acquire, poll_interval=0.0002)  # its default is 50 ms

    def agree(self, key: str, value: str) -> bytes:
        try:
            descriptor = os.open(key, os.O_RDONLY)
        except FileNotFoundError:
            with self.locked():
                if not os.path.exists(key):
                    Path(f"{key}.new").write_bytes(value.encode())
                    os.rename(f"{key}.new", key)
            descriptor = os.open(key, os.O_RDONLY)
        decided = os.read(descriptor, 4096)
        os.close(descriptor)
        return decided

    def fail_midway(self, key: str, value: str, strike: Strike) -> None:
        with self.locked():
            strike()


class Sqlite(Contender):
    worst_moment = "inside its INSERT"

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        with closing(sqlite3.connect(self.directory / "db", isolation_level=None)) as database:
            database.execute("PRAGMA journal_mode = WAL")
            database.execute("CREATE TABLE decisions (key INTEGER PRIMARY KEY, value TEXT)")

    def connect(self) -> None:
        self.database = sqlite3.connect(self.directory / "db", timeout=60, isolation_level=None)
        self.database.execute("PRAGMA synchronous = OFF")

    def arguments(self, decision: int, number: int) -> tuple[int, str]:
        return decision, str(number)

    def agree(self, key: int, value: str) -> Any:
        execute = self.database.execute
        while not (rows := execute("SELECT value FROM decisions WHERE key = ?", (key,)).fetchall()):
            execute("INSERT OR IGNORE INTO decisions VALUES (?, ?)", (key, value))
        return rows[0][0]

    def fail_midway(self, key: int, value: str, strike: Strike) -> None:
        self.database.create_function("strike", 0, strike)
        self.database.execute("INSERT OR IGNORE INTO decisions VALUES (?, strike())", (key,))


class Redis(Contender):
    """SET NX GET, one round trip (Redis 7 and later), on a Unix socket."""

    worst_moment = "between its request and the reply"

    def __init__(self, setting: Setting) -> None:
        self.socket = f"{setting.directory}/socket"
        server = subprocess.Popen(
            [str(setting.redis_server), "--port", "0", "--unixsocket", self.socket, "--save", ""],
            cwd=setting.directory,
            stdout=subprocess.DEVNULL,
            preexec_fn=partial(die_with, os.getpid()),
        )
        setting.cleanup.callback(server.wait)
        setting.cleanup.callback(server.kill)
        deadline = time.monotonic() + 30
        while server.poll() is None and time.monotonic() < deadline:
            with suppress(redis.ConnectionError):
                redis.UnixDomainSocketConnection(path=self.socket).connect()
                return
            time.sleep(0.01)
        raise shmcons.IncompleteError(f"{setting.redis_server} did not start listening on {self.socket}")

    def connect(self) -> None:
        self.client = redis.Redis(unix_socket_path=self.socket, single_connection_client=True)

    def arguments(self, decision: int, number: int) -> tuple[bytes, bytes]:
        return b"%d" % decision, b"%d" % number

    def agree(self, key: bytes, value: bytes) -> Any:
        return self.client.set(key, value, nx=True, get=True) or value

    def fail_midway(self, key: bytes, value: bytes, strike: Strike) -> None:
        self.client.connection.send_command("SET", key, value, "NX", "GET")
        strike()


CONTENDERS: dict[str, Callable[[Setting], Contender]] = {
    "shmcons decide": FreshName,
    "shmcons slot": Slot,
    "shmcons slot, gossip": partial(Slot, protocol="gossip"),
    "shmcons slot, forced contest": partial(Slot, contested=True),
    "shmcons slot, gossip, forced contest": partial(Slot, protocol="gossip", contested=True),
    "shmcons slot, aumann-bender, forced contest": partial(Slot, protocol="aumann-bender", contested=True),
    "symlink": Symlink,
    "symlink, readlink first": ReadlinkFirst,
    "multiprocessing.Lock": Lock,
    "compare-and-swap": CompareAndSwap,
    "filelock": FileLock,
    "sqlite": Sqlite,
    "redis": Redis,
    "harness only": Nothing,
}
