"""An event loop's tasks wait for a name in a line, and only the first of them looks.

So a hand-over costs the same however many wait. Each loop has its own lines: a loop that is held up must not
hold up another thread.
"""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager

from shmcons.handles.cell.waiting import rouse

Listeners = set[Callable[[], None]]

_lines: dict[Hashable, OrderedDict[int, Listeners]] = {}


@contextmanager
def in_line(which: Hashable, listeners: Listeners) -> Iterator[bool]:
    """Gives whether this task is the first. If not, `listeners` are roused when it becomes so."""
    import asyncio  # only its users pay for it

    key, place = (asyncio.get_running_loop(), which), id(listeners)
    line = _lines.setdefault(key, OrderedDict())
    try:
        line[place] = listeners
        yield len(line) == 1
    finally:
        was_first = next(iter(line), None) == place
        line.pop(place, None)
        if not line:
            _lines.pop(key, None)
        elif was_first:
            rouse(next(iter(line.values())))
