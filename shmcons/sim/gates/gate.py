"""The class that an attack extends (docs/attack.md)."""

from collections import deque
from collections.abc import Iterable

from shmcons.arguments import whole
from shmcons.registers.layout import Region
from shmcons.sim.gates.public import Public
from shmcons.sim.scheduler import View


class Setting(int):
    """A whole number in a gate's class, which is given as in freeze/holes=40, and which `attack` varies."""

    least: int
    most: int

    def __new__(cls, default: int, least: int, most: int) -> "Setting":
        setting = super().__new__(cls, default)
        setting.least, setting.most = least, most
        return setting


class Gate:
    """Override `start`, to `watch` some registers; `stops`, to choose whom to hold; and `give_way`."""

    # What to watch for. A cell is empty until its first store.
    EMPTY_LOADS, FILLED_LOADS, FIRST_STORES, LATER_STORES = 1, 2, 4, 8
    LOADS, STORES, ACCESSES = 3, 12, 15

    one_at_a_time = False
    """Whether the process that was released last should run until it is held, in place of lock-step."""

    def __init__(self, target: str | None = None, **given: int) -> None:
        self.target, self.name = target, type(self).__name__.lower()
        settings = self.settings()
        for name, value in given.items():
            if name not in settings:
                raise ValueError(
                    f"{self.name} has no setting {name!r}; it has {', '.join(settings) or 'none'}"
                )
            setattr(
                self, name, whole(f"{self.name}'s {name}", value, settings[name].least, settings[name].most)
            )

    @classmethod
    def settings(cls) -> dict[str, Setting]:
        return {name: found for name in dir(cls) if isinstance(found := getattr(cls, name), Setting)}

    def start(self) -> None:
        """Called once a run. A ValueError says why this gate cannot act on this protocol."""
        if self.target is None:
            raise ValueError(f"name the registers, as in {self.name}@NAME")
        self.watch(self.view.addresses(self.target))

    def stops(self, seat: int, address: int) -> bool:
        """Whether to hold this new pending access, which is one that it watches for."""
        return True

    def give_way(self) -> None:
        """Everyone left is held. Release some, or leave that to the gates before this one."""
        self.release(*self.held)

    def ended(self, seat: int) -> None:
        """This process has returned, died or blocked."""

    def watch(self, addresses: Iterable[int], kinds: int = ACCESSES) -> None:
        watched, by_any = self.watched, self._watched_by_any
        for address in addresses:
            watched[address] |= kinds
            by_any[address] |= kinds

    def regions(self, role: str, called: str) -> list[Region]:
        if found := [region for region in self.view.regions if region.role == role]:
            return found
        raise ValueError(f"this protocol has no {called}")

    def release(self, *seats: int) -> None:
        """These step next, in this order, and no gate is asked. A seat may come several times."""
        for seat in seats:
            if seat in self.held:
                address = self.held.pop(seat)
                self.queues[address].remove(seat)
                self._file(address)
            self._script.append(seat)

    def longest_queue(self) -> list[int]:
        while self._longest and not self._queue_of(self._longest):
            self._longest -= 1
        return self._queue_of(self._longest)

    def shortest_queue(self) -> list[int]:
        return next(filter(None, map(self._queue_of, range(1, self._longest + 1))), [])

    def attach(self, view: View, public: Public, script: deque[int], watched_by_any: bytearray) -> None:
        """For the gate runner, before `start`."""
        self.attached_to = view, public, script, watched_by_any
        self.view, self.public, self.procs = view, public, len(view.kind)
        self.held: dict[int, int] = {}
        """The address at which each of its seats is held."""
        self.queues: dict[int, list[int]] = {}
        """The seats that it holds at each address, in the order that they came."""
        self.watched = bytearray(len(watched_by_any))
        self._script, self._watched_by_any = script, watched_by_any
        self._by_length: list[deque[int]] = [deque() for _ in range(self.procs + 1)]  # some are out of date
        self._longest = 0

    def hold(self, seat: int, address: int) -> None:
        """For the gate runner, when `stops` is true."""
        self.held[seat] = address
        self.queues.setdefault(address, []).append(seat)
        self._file(address)

    def _file(self, address: int) -> None:
        if length := len(self.queues[address]):
            self._by_length[length].append(address)
            self._longest = max(self._longest, length)
        else:
            del self.queues[address]

    def _queue_of(self, length: int) -> list[int]:
        addresses = self._by_length[length]
        while addresses and len(self.queues.get(addresses[0], ())) != length:
            addresses.popleft()
        return self.queues[addresses[0]] if addresses else []
