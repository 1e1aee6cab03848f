"""RC11 (Lahav, Vafeiadis, Kang, Hur and Dreyer, 2017) as a machine that takes one step at a time.

Each register has a *history*: its stores, in their one agreed order. A *view* gives a place in each history.
A thread may load any store from its view on, and may put a new store anywhere after its view. A release
leaves the thread's view in the store, and an acquire takes it from there. That much is the promising
semantics (Kang, Hur, Lahav, Vafeiadis and Dreyer, 2017) without its promises.

The fences also have one order, and each takes the views of all before it. In the promising semantics that is
the order in which they run. RC11 allows more: a fence may come before one that has run, and has even caused
it, if that was only through relaxed accesses. So here the fences have a history too.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

Viewfront = tuple[tuple[int, int], ...]
"""Addresses in order, each with a place in its history. A place of 0 is left out."""

# Two more keys of a view. Both give a place among the fences.
FENCED = -1  # the last fence that happens before
CAUSED = -2  # the last from which any chain of stores and loads leads here


def place_in(view: Viewfront, address: int) -> int:
    for each, place in view:
        if each == address:
            return place
    return 0


@lru_cache(1 << 16)
def join(*views: Viewfront) -> Viewfront:
    places = dict(sorted(pair for view in views for pair in view))  # each address keeps its highest
    return tuple(pair for pair in places.items() if pair[1])


def without(view: Viewfront, *addresses: int) -> Viewfront:
    return tuple(pair for pair in view if pair[0] not in addresses)


class Message(NamedTuple):
    word: int
    view: Viewfront = ()
    is_glued: bool = False
    """Whether an atomic made it from the store before it, so that none may come between."""
    written_after: int = 0
    read_after: int = 0
    """The last fence that happens before its store, and before any load of it."""
    origin: int | None = None
    """Which step made it. A search leaves this out, and a counterexample puts it back."""


class Thread(NamedTuple):
    seen: Viewfront = ()
    loaded: Viewfront = ()
    """`seen`, and the views of the stores that it has loaded, which its next fence acquires."""
    fenced: Viewfront = ()
    """`seen` at its last fence, which every later store releases."""
    released: tuple[tuple[int, Viewfront], ...] = ()
    """By address: `seen` at its last release there, which its later stores there release again."""
    has_ended: bool = False


class ViewMachine(NamedTuple):
    histories: tuple[tuple[int, tuple[Message, ...]], ...]
    """By address, in order."""
    threads: tuple[Thread, ...]
    fences: tuple[Viewfront, ...] = ((),)
    """For each: what it and all before it had seen. The first stands for the start."""

    def history(self, address: int) -> tuple[Message, ...]:
        return next((history for each, history in self.histories if each == address), ())

    def with_history(self, address: int, history: Sequence[Message]) -> "ViewMachine":
        histories = {**dict(self.histories), address: tuple(history)}
        return self._replace(histories=tuple(sorted(histories.items())))

    def with_thread(self, seat: int, thread: Thread) -> "ViewMachine":
        return self._replace(threads=(*self.threads[:seat], thread, *self.threads[seat + 1 :]))

    def places_to_load(self, seat: int, address: int) -> range:
        """The latest first."""
        return range(len(self.history(address)) - 1, place_in(self.threads[seat].seen, address) - 1, -1)

    def has_room_after(self, address: int, place: int) -> bool:
        history = self.history(address)
        return place + 1 == len(history) or not history[place + 1].is_glued

    def load(self, seat: int, address: int, place: int, acquires: bool) -> "ViewMachine":
        history, thread = list(self.history(address)), self.threads[seat]
        store, here = history[place], ((address, place),)
        seen = join(thread.seen, here, store.view if acquires else ())
        history[place] = store._replace(read_after=max(store.read_after, place_in(seen, FENCED)))
        thread = thread._replace(seen=seen, loaded=join(thread.loaded, here, store.view))
        return self.with_history(address, history).with_thread(seat, thread)

    def store(self, seat: int, address: int, after: int, new: Message, releases: bool) -> "ViewMachine":
        """`new` goes right after the place `after`."""
        places = [place + (place > after) for place in range(len(self.history(address)))]
        machine = self.renumbered(address, places) if after + 1 < len(places) else self
        history, thread = machine.history(address), machine.threads[seat]
        here, released = ((address, after + 1),), dict(thread.released)
        if releases and (seen := without(thread.seen, address)):
            released[address] = seen
        view = join(
            thread.fenced,
            released.get(address, ()),
            history[after].view if new.is_glued else (),
            ((CAUSED, place_in(thread.loaded, CAUSED)),),
        )
        new = new._replace(view=without(view, address), written_after=place_in(thread.seen, FENCED))
        thread = Thread(
            join(thread.seen, here), join(thread.loaded, here), thread.fenced, tuple(sorted(released.items()))
        )
        history = (*history[: after + 1], new, *history[after + 1 :])
        return machine.with_history(address, history).with_thread(seat, thread)

    def fence(self, seat: int) -> Iterator["ViewMachine"]:
        """It need go early only before a fence that caused it. Otherwise another run has it first."""
        loaded = self.threads[seat].loaded
        yield self._fence_after(seat, len(self.fences) - 1)
        for after in range(self._last_fence_before(loaded), place_in(loaded, CAUSED)):
            yield self._fence_after(seat, after)

    def _last_fence_before(self, view: Viewfront) -> int:
        """A fence must follow any other that happens before an access which its view has gone past."""
        earlier = [place_in(view, FENCED)]
        for address, history in self.histories:
            place = place_in(view, address)
            earlier += [store.written_after for store in history[: place + 1]]
            earlier += [store.read_after for store in history[:place]]
        return max(earlier)

    def _fence_after(self, seat: int, after: int) -> "ViewMachine":
        machine, known = self, join(without(self.threads[seat].loaded, FENCED, CAUSED), self.fences[after])
        if after + 1 < len(self.fences):  # all that follows a later fence now follows this one too
            machine = self.renumbered(FENCED, [place + (place > after) for place in range(len(self.fences))])
            machine = machine.mapped(
                lambda view: join(view, known) if place_in(view, FENCED) > after else view
            )
        later = [join(view, known) for view in self.fences[after + 1 :]]
        seen = join(machine.threads[seat].loaded, known, ((CAUSED, after + 1), (FENCED, after + 1)))
        machine = machine._replace(fences=(*self.fences[: after + 1], known, *later))
        return machine.with_thread(seat, Thread(seen, seen, seen))

    def renumbered(self, address: int, places: Sequence[int]) -> "ViewMachine":
        """Wherever a place in this history is named, name `places[place]` instead."""
        keys = (FENCED, CAUSED) if address == FENCED else (address,)
        machine = self.mapped(lambda view: _renumbered(view, keys, tuple(places)))
        if address != FENCED:
            return machine
        return machine._with_stores(
            lambda store: store._replace(
                written_after=places[store.written_after], read_after=places[store.read_after]
            )
        )

    def mapped(self, change: Callable[[Viewfront], Viewfront]) -> "ViewMachine":
        threads = tuple(
            Thread(
                change(seen),
                change(loaded),
                change(fenced),
                tuple((address, changed) for address, view in released if (changed := change(view))),
                has_ended,
            )
            for seen, loaded, fenced, released, has_ended in self.threads
        )
        machine = self._with_stores(
            lambda store: store._replace(view=change(store.view)) if store.view else store
        )
        return ViewMachine(machine.histories, threads, tuple(map(change, self.fences)))

    def _with_stores(self, change: Callable[[Message], Message]) -> "ViewMachine":
        histories = tuple((address, tuple(map(change, history))) for address, history in self.histories)
        return self._replace(histories=histories)


@lru_cache(1 << 16)
def _renumbered(view: Viewfront, keys: tuple[int, ...], places: tuple[int, ...]) -> Viewfront:
    return join(tuple((key, places[place] if key in keys else place) for key, place in view))
