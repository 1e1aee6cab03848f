"""Wraps a user's sequential class as a pure function from a state and an operation to the next state."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from shmcons.algorithms.canonical import CanonicalKey
from shmcons.algorithms.events import Operation
from shmcons.algorithms.places import definition_of, is_from_handler, place_of


class Transition(NamedTuple):
    state: CanonicalKey
    result: CanonicalKey


Runner = Callable[[Callable[[], Any]], Any]
"""Makes each call into the class. A search gives one that refuses a spec which is not deterministic."""


def call(function: Callable[[], Any]) -> Any:
    return function()


class Spec:
    def __init__(self, factory: Callable[[], Any], run: Runner = call) -> None:
        self._run = run
        subject: Any = run(partial(call, factory))
        self._class = type(subject)
        for name, value in _class_data(self._class).items():
            # `items = []` in the class body is meant as each object's own, just as `value = 0` is.
            own = CanonicalKey(value).value
            if hasattr(subject, "__dict__") and name not in vars(subject) and own is not value:
                vars(subject)[name] = own
        self.start = CanonicalKey(subject)
        self.refusal: str | None = None
        """The last time that the class raised, which means that the operation cannot happen there."""
        self._class_keys = self._keys_of_class()
        self._effects: dict[tuple[CanonicalKey, Operation], Transition | None] = {}

    def apply(self, state: CanonicalKey, operation: Operation) -> Transition | None:
        if (state, operation) not in self._effects:
            self._effects[state, operation] = self._run(lambda: self._try(state.copy(), operation))
            if self._keys_of_class() != self._class_keys:
                raise ValueError(
                    f"the spec's {operation} changes the class {self._class.__name__} itself; keep the state "
                    "in self, since the judge tries many orders on copies of it"
                )
        return self._effects[state, operation]

    def _try(self, subject: Any, operation: Operation) -> Transition | None:
        if not hasattr(subject, operation.name):
            raise ValueError(f"the spec, {self._class.__name__}, has no method {operation.name!r}")
        method = getattr(subject, operation.name)
        try:
            result = method(*operation.arguments.copy())
        except Exception as error:
            if is_from_handler(error):
                raise
            if isinstance(error, TypeError) and place_of(error) is None:  # the call itself has failed
                place = definition_of(method)
                where = f" ({place.file}, line {place.line})" if place else ""
                raise TypeError(f"the spec cannot take {operation}: {error}{where}") from None
            self.refusal = f"the spec's {operation} can raise {error!r}"
            return None
        return Transition(CanonicalKey(subject), CanonicalKey(result))

    def _keys_of_class(self) -> dict[str, Any]:
        return {name: CanonicalKey(value) for name, value in _class_data(self._class).items()}


def _class_data(cls: type) -> dict[str, Any]:
    """What the class and its bases hold, other than methods and what Python keeps there."""
    return {
        name: value
        for base in reversed(cls.__mro__)
        for name, value in vars(base).items()
        if not (
            name.endswith("__") or name.startswith("_abc_") or callable(value) or hasattr(value, "__get__")
        )
    }
