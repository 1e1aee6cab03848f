"""A value that unrelated processes read and replace, knowing only its name."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, NoReturn, TypedDict, TypeVar, overload

from shmcons.arguments import duration, whole
from shmcons.blocks.block import Block, reattach
from shmcons.blocks.named import keep_open
from shmcons.errors import BlockError, MissingBlockError
from shmcons.handles.agreement.handle import TIMEOUT
from shmcons.handles.agreement.plan import wanted_settings
from shmcons.handles.cell import waiting
from shmcons.handles.cell.plan import CELL, open_block, plan_of
from shmcons.handles.cell.store import Store
from shmcons.handles.values import encode

if TYPE_CHECKING:
    from typing_extensions import Unpack

    class _Settings(TypedDict, total=False):
        procs: int | None
        max_bytes: int | None
        timeout: float
        create: bool


T = TypeVar("T")

_NO_VERSION = 1 << 62  # above every version, and within a C long


class Cell(Generic[T]):
    """A value and its version, which starts at 0 and grows by 1 with each write.

    Every call takes effect at one instant. `default` is the value at version 0, if this call makes the block.
    A setting left as None adopts the block's. A new block gets 4096 bytes for a value, and seats for 64
    writes in progress. `timeout` bounds the wait for a seat, and the retries of an `update`.
    """

    @overload
    def __init__(self: "Cell[int]", name: str, **settings: "Unpack[_Settings]") -> None: ...
    @overload
    def __init__(self, name: str, default: T, **settings: "Unpack[_Settings]") -> None: ...
    def __init__(
        self,
        name: str,
        default: Any = 0,
        *,
        procs: int | None = None,
        max_bytes: int | None = None,
        timeout: float = TIMEOUT,
        create: bool = True,
    ) -> None:
        timeout = duration("timeout", timeout, allow_zero=True)
        wanted = wanted_settings(procs, None, max_bytes, None)
        self._adopt(lambda: open_block(name, CELL, wanted, encode(default), create)[0], timeout)

    def _adopt(self, find: Callable[[], Block], timeout: float) -> None:
        block, mark = keep_open(find, timeout)
        self._path, self._header = block.path, block.header
        self._store: Store | None = Store(block, plan_of(block), timeout)
        self._open_mark: memoryview | None = mark

    def get(self) -> tuple[int, T]:
        """The version, and a copy of the value. It takes no seat, and waits for no other process."""
        return (self._store or _closed()).get()

    def compare_and_set(self, version: int, new: T) -> bool:
        """Make `new` the next version's value, if the cell is still at `version`."""
        store = self._store or _closed()
        version = min(whole("version", version), _NO_VERSION)
        return store.compare_and_set(version, encode(new, store.plan.max_bytes))

    def update(self, function: Callable[[T], T]) -> T:
        """Store `function(value)`, and return that. If another writes first, call it again.

        Raises TimeoutError if others keep writing first for the handle's `timeout`.
        """
        return (self._store or _closed()).update(function)  # type: ignore[no-any-return]

    def wait(self, version: int, timeout: float | None = None) -> tuple[int, T]:
        """As `get`, once the version is not `version`. Raises TimeoutError after `timeout` seconds."""
        store, version = self._store or _closed(), whole("version", version)
        if not waiting.wait(partial(self._look, version), waiting.limit(timeout)):
            raise self._unchanged(version, timeout)
        return store.get()

    async def wait_async(self, version: int, timeout: float | None = None) -> tuple[int, T]:
        """As `wait`, for asyncio."""
        store, version = self._store or _closed(), whole("version", version)
        if not await waiting.wait_async(partial(self._look, version), waiting.limit(timeout)):
            raise self._unchanged(version, timeout)
        return store.get()

    def remove(self) -> None:
        """Take the name away. Open handles keep sharing the old value, and new ones start afresh."""
        store = self._store
        with suppress(MissingBlockError):
            (store.block if store else reattach(self._path, self._header.id)).remove()

    def close(self) -> None:
        """Let go of the block, which stays. Writes in progress in other threads finish, and waits raise."""
        store, self._store, self._open_mark = self._store, None, None
        if store:
            store.close()

    def __enter__(self) -> "Cell[T]":
        if not self._store:
            _closed()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> tuple[str, bytes, float]:
        return self._path, self._header.id, (self._store or _closed()).timeout

    def __setstate__(self, state: tuple[str, bytes, float]) -> None:
        self._adopt(partial(reattach, *state[:2]), state[2])

    def __repr__(self) -> str:
        return f"<Cell {self._header.name!r}{'' if self._store else ', closed'}>"

    def _look(self, version: int) -> waiting.Nap | None:
        return (self._store or _closed()).nap_through(version)

    def _unchanged(self, version: int, timeout: Any) -> TimeoutError:
        return TimeoutError(f"cell {self._header.name!r} stayed at version {version} for {timeout} s")


def _closed() -> NoReturn:
    raise BlockError("this Cell is closed")
