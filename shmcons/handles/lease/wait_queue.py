"""Queues an event loop's tasks that wait for one name, so that only the first of them looks.

So a hand-over costs the same however many wait. Each loop has its own queues: a loop that is held up must
not hold up another thread.
"""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager

from shmcons.handles.cell.waiting import rouse

Listeners = set[Callable[[], None]]

_queues: dict[Hashable, OrderedDict[int, Listeners]] = {}


@contextmanager
def in_queue(which: Hashable, listeners: Listeners) -> Iterator[bool]:
    """Gives whether this task is the first. If not, `listeners` are roused when it becomes so."""
    import asyncio  # only its users pay for it

    key, place = (asyncio.get_running_loop(), which), id(listeners)
    queue = _queues.setdefault(key, OrderedDict())
    try:
        queue[place] = listeners
        yield len(queue) == 1
    finally:
        was_first = next(iter(queue), None) == place
        queue.pop(place, None)
        if not queue:
            _queues.pop(key, None)
        elif was_first:
            rouse(next(iter(queue.values())))
