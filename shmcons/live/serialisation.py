"""Pickles a user's class by value for other processes, and their results for the way back."""

import io
import marshal
import pickle
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from types import CodeType
from typing import Any, NamedTuple

MOST_BYTES = 1 << 24


class Serialised(NamedTuple):
    """A name as it is, or else a pickle of an object and of the classes that it uses."""

    contents: str | bytes

    def open(self) -> tuple[Any, Sequence[type]]:
        if isinstance(self.contents, str):
            return self.contents, ()
        unpickler = pickle.Unpickler(io.BytesIO(self.contents))
        return unpickler.load(), unpickler.load()


def serialise(thing: Any) -> tuple[Serialised, Sequence[type]]:
    """The module of `thing` travels by value, since a script, a prompt or a test cannot be imported again."""
    if isinstance(thing, str):
        return Serialised(thing), ()
    import cloudpickle

    classes: dict[type, None] = {}

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, obj: Any) -> Any:
            if isinstance(obj, CodeType):  # cloudpickle would drop its file's name, which errors must give
                return marshal.loads, (marshal.dumps(obj),)
            recipe = super().reducer_override(obj)
            if isinstance(obj, type) and recipe is not NotImplemented:
                classes[obj] = None
            return recipe

    file, home = io.BytesIO(), (thing.func if isinstance(thing, partial) else thing).__module__
    with ExitStack() as cleanup:
        is_ours, registered = home.startswith("shmcons."), cloudpickle.list_registry_pickle_by_value()
        if home in sys.modules and home not in registered and not is_ours:
            cloudpickle.register_pickle_by_value(sys.modules[home])
            cleanup.callback(cloudpickle.unregister_pickle_by_value, sys.modules[home])
        try:
            pickler = Pickler(file)
            pickler.dump(thing)
            pickler.dump(list(classes))
        except (pickle.PicklingError, TypeError) as error:
            raise ValueError(f"cannot send {thing!r} to other processes: {error}") from None
    if file.tell() > MOST_BYTES:
        raise ValueError(f"{thing!r} takes {file.tell():,} bytes to send, and the limit is {MOST_BYTES:,}")
    return Serialised(file.getvalue()), list(classes)


def dumps(value: Any, classes: Sequence[type]) -> bytes:
    """A class that came serialised goes back as its number, so that the caller gets its own class."""
    file, numbers = io.BytesIO(), {id(each): number for number, each in enumerate(classes)}

    class Pickler(pickle.Pickler):
        def persistent_id(self, obj: Any) -> int | None:
            return numbers.get(id(obj))

    (Pickler if classes else pickle.Pickler)(file).dump(value)
    return file.getvalue()


def load_all(data: bytes, classes: Sequence[type]) -> list[Any]:
    """The values of several `dumps` in a row."""

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, number: int) -> type:
            return classes[number]

    file, values = io.BytesIO(data), []
    while file.tell() < len(data):
        values.append(Unpickler(file).load())
    return values
