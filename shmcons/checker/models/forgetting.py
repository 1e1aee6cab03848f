"""Drops from a machine of views.py what can make no difference any more, so that a loop comes round."""

from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import TypeVar

from shmcons.checker.models.views import FENCED, Message, ViewMachine, place_in

_Item = TypeVar("_Item")


def tidied(machine: ViewMachine, initial: Mapping[int, int]) -> ViewMachine:
    """It has exactly the same futures."""
    running = [thread for thread in machine.threads if not thread.has_ended]
    for address, history in machine.histories:
        if len(history) > 1:
            places = (place_in(thread.seen, address) for thread in running)
            machine = forget_before(machine, address, min(places, default=len(history) - 1))
    machine = _merge_fences(machine)
    for address, history in machine.histories:
        if len(history) > 1:
            machine = _merge_stores(machine, address)
    touched = (pair for pair in machine.histories if pair[1] != (Message(initial.get(pair[0], 0)),))
    return machine._replace(histories=tuple(touched))


def forget_before(machine: ViewMachine, address: int, oldest: int) -> ViewMachine:
    """As if every thread had seen the store at the place `oldest`."""
    if oldest:
        places = [max(place - oldest, 0) for place in range(len(machine.history(address)))]
        machine = machine.renumbered(address, places)
        history = machine.history(address)
        fences = [fence for store in history[:oldest] for fence in (store.written_after, store.read_after)]
        first = history[oldest]._replace(
            is_glued=False, written_after=max(*fences, history[oldest].written_after)
        )
        machine = machine.with_history(address, (first, *history[oldest + 1 :]))
    return machine


def _merge_fences(machine: ViewMachine) -> ViewMachine:
    """A fence that adds nothing to the one before it may as well be that one.

    With two threads, a fence that causes another also happens before it, so only the last one matters.
    """
    has_few_threads = len(machine.threads) < 3
    places = _merged(machine.fences, lambda first, second: first == second or has_few_threads)
    if places[-1] + 1 == len(places):
        return machine
    fences = dict(zip(places, machine.fences, strict=True))
    return machine.renumbered(FENCED, places)._replace(fences=tuple(fences.values()))


def _merge_stores(machine: ViewMachine, address: int) -> ViewMachine:
    """An atomic that changes nothing, like a failed test-and-set, need leave no store of its own."""
    history = machine.history(address)
    places = _merged(history, _is_a_copy)
    if places[-1] + 1 == len(places):
        return machine
    machine, kept = machine.renumbered(address, places), dict[int, Message]()
    for place, store in zip(places, machine.history(address), strict=True):
        kept[place] = kept.get(place, store)._replace(read_after=store.read_after)
    return machine.with_history(address, list(kept.values()))


def _is_a_copy(first: Message, second: Message) -> bool:
    is_alike = second.is_glued and (first.word, first.view) == (second.word, second.view)
    return is_alike and max(first.read_after, second.written_after) <= first.written_after


def _merged(items: Sequence[_Item], are_one: Callable[[_Item, _Item], bool]) -> list[int]:
    """The place of each item, once the neighbours that are one share a place."""
    return list(accumulate((not are_one(*pair) for pair in pairwise(items)), initial=0))
