"""Notices which shared objects have changed since it was taken, and can undo the usual kinds of change."""

import copy
import gc
import logging
import operator
import sys
from array import array
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterator
from itertools import chain, repeat
from types import CellType, FunctionType, ModuleType
from typing import Any, NamedTuple

from shmcons.checker.fingerprint.frames import EMPTY
from shmcons.checker.fingerprint.members import Variable, assign, attributes, members
from shmcons.checker.fingerprint.objects import ATOMS, Opaque, contents, native_base
from shmcons.checker.fingerprint.shared import SharedObjects, shared_contents
from shmcons.checker.isolation.stand_ins import unwrap

_CONTAINERS = (dict, Counter, OrderedDict, defaultdict, set, deque, list, bytearray, array)
_LISTED_BY_THE_COLLECTOR = (object, CellType, FunctionType)
_STANDARD_ATTRIBUTES = frozenset([*vars(logging.Logger("")), *vars(logging.root), "manager"])


class Change(NamedTuple):
    holder: Any
    key: str | None
    """The member that changed; None if it is what the object holds, such as a list's items."""
    before: Any = EMPTY
    now: Any = EMPTY


class Snapshot:
    def __init__(self, shared: SharedObjects) -> None:
        self._shared = shared
        self._members = {id(each): members(each) for each in shared.holders}
        self._contents = {id(each): _state_of(each) for each in shared.holders}
        self._copies = {id(each): copy.copy(each) for each in shared.holders if _is_a_container(each)}
        self._may_log = not shared.libraries.isdisjoint(["sys", "logging"])
        self._additions = self._list_additions()
        # Sort the holders by the quickest way to list what they hold.
        variables = [each for each in shared.holders if type(each) is Variable]
        self._namespaces = [each.namespace for each in variables]
        self._variables = [each.name for each in variables]
        self._views: list[Any] = []
        self._referrers: list[Any] = []
        self._others: list[Any] = []
        for each in shared.holders:
            if type(each) is not Variable:
                self._sort(each)
        self._note_how_it_looks()

    def changes(self) -> list[Change]:
        """Nearest to `self` first."""
        if self._looks_the_same():
            return []
        found = []
        for holder in self._shared.holders:
            before, now = self._members[id(holder)], members(holder)
            pairs = ((key, before.get(key, EMPTY), now.get(key, EMPTY)) for key in {**before, **now})
            found += [Change(holder, *each) for each in pairs if not _is_same_member(*each[1:])]
            if self._holds_other_things(holder):
                found.append(Change(holder, None))
        for place, (holder, now) in self._list_additions().items():
            if now is not (before := self._additions.get(place, (None, EMPTY))[1]):
                found.append(Change(holder, place[1], before, now))
        if not found:  # Python has noted something of its own, as in a class's __slotnames__
            self._note_how_it_looks()
        return found

    def undo(self, changes: list[Change]) -> None:
        for holder, key, before, _ in changes:
            saved = self._copies.get(id(holder))
            if key is not None:
                assign(holder, key, before)
            elif type(holder) is not (kind := self._contents[id(holder)][0]):
                object.__setattr__(holder, "__class__", kind)
            elif isinstance(saved, dict | set):
                holder.clear()
                holder.update(saved)
            elif isinstance(saved, deque):
                holder.clear()
                holder.extend(saved)
            elif saved is not None:
                holder[:] = saved

    def _sort(self, holder: Any) -> None:
        kind: Any = type(holder)
        if issubclass(kind, type | ModuleType):
            self._views += [vars(holder).keys(), vars(holder).values()]
            return
        if kind.__dictoffset__:
            self._views += [attributes(holder).keys(), attributes(holder).values()]
        if kind is dict:
            self._views += [holder.keys(), holder.values()]
        elif kind in (list, set):
            self._views.append(holder)
        else:
            self._referrers.append(holder)
            if native_base(kind) not in _LISTED_BY_THE_COLLECTOR:
                self._others.append(holder)

    def _list_objects(self) -> Iterator[Any]:
        variables = map(dict.get, self._namespaces, self._variables, repeat(EMPTY))
        return chain(chain.from_iterable(self._views), variables, gc.get_referents(*self._referrers))

    def _list_additions(self) -> dict[tuple[int, str], tuple[Any, Any]]:
        """Logging and printing change their objects, so we take only the attributes that code names."""
        holders: list[Any] = [sys.stdout, sys.stderr] if "sys" in self._shared.libraries else []
        if "logging" in self._shared.libraries:
            loggers = list(logging.root.manager.loggerDict.values())
            holders += [logging.root, *(each for each in loggers if isinstance(each, logging.Logger))]
        return {
            (id(holder), key): (holder, attributes(holder)[key])
            for holder in holders
            for key in (attributes(holder).keys() & self._shared.words) - _STANDARD_ATTRIBUTES
        }

    def _note_how_it_looks(self) -> None:
        self._lengths, self._objects = list(map(len, self._views)), list(self._list_objects())

    def _looks_the_same(self) -> bool:
        """The quick test. It may raise a false alarm, but misses nothing."""
        now = list(self._list_objects())
        return (
            len(now) == len(self._objects)
            and all(map(operator.is_, now, self._objects))
            and list(map(len, self._views)) == self._lengths
            and not any(map(self._holds_other_things, self._others))
            and not (self._may_log and self._list_additions())
        )

    def _holds_other_things(self, holder: Any) -> bool:
        return not self._are_same(_state_of(holder), self._contents[id(holder)])

    def _are_same(self, now: list[Any], before: list[Any]) -> bool:
        return len(now) == len(before) and all(map(self._is_same, now, before))

    def _is_same(self, now: Any, before: Any) -> bool:
        if now is before or type(now) is not type(before):
            return now is before
        if type(now) in (tuple, list):  # which `shared_contents` may have only just made
            return (type(now) is tuple or id(now) not in self._shared.names) and self._are_same(
                contents(now), contents(before)
            )
        return type(now) in ATOMS and _is_same_member(before, now)


def _state_of(holder: Any) -> list[Any]:
    """Of an opaque object we have only the attributes, which is why it keeps a search from passing."""
    try:
        return [type(holder), *shared_contents(holder)]
    except Opaque:
        return [type(holder)]


def _is_same_member(before: Any, now: Any) -> bool:
    """Another thread's search may have put its own stand-in there."""
    if type(now) is type(before) and type(now) in (int, str, bytes):
        return bool(now == before)
    if type(now) is type(before) and type(now) in (float, complex):
        return repr(now) == repr(before)
    return unwrap(now) is unwrap(before)


def _is_a_container(holder: Any) -> bool:
    kind = type(holder)
    return kind in _CONTAINERS or (kind.__name__ == "ndarray" and holder.ndim > 0)
