"""A plain sequential class, as a function from a state and an operation to a state and a result."""

from collections.abc import Callable
from typing import Any, NamedTuple

from shmcons.algorithms.events import Operation
from shmcons.algorithms.frozen import Frozen
from shmcons.algorithms.places import is_from_handler


class Transition(NamedTuple):
    state: Frozen
    result: Frozen


class Spec:
    def __init__(self, factory: Callable[[], Any]) -> None:
        subject = factory()
        self._class = type(subject)
        for name, value in _class_data(self._class).items():
            # `items = []` in the class body is meant as each object's own, just as `value = 0` is.
            own = Frozen(value).value
            if hasattr(subject, "__dict__") and name not in vars(subject) and own is not value:
                vars(subject)[name] = own
        self.start = Frozen(subject)
        self.refusal: str | None = None
        """The last time that the class raised, which means that the operation cannot happen there."""
        self._class_keys = self._keys_of_class()
        self._effects: dict[tuple[Frozen, Operation], Transition | None] = {}

    def apply(self, state: Frozen, operation: Operation) -> Transition | None:
        if (state, operation) not in self._effects:
            self._effects[state, operation] = self._try(state.thaw(), operation)
            if self._keys_of_class() != self._class_keys:
                raise ValueError(
                    f"the spec's {operation} changes the class {self._class.__name__} itself; keep the state "
                    "in self, since the judge tries many orders on copies of it"
                )
        return self._effects[state, operation]

    def _try(self, subject: Any, operation: Operation) -> Transition | None:
        if not hasattr(subject, operation.name):
            raise ValueError(f"the spec, {self._class.__name__}, has no method {operation.name!r}")
        try:
            result = getattr(subject, operation.name)(*operation.arguments.thaw())
        except Exception as error:
            if is_from_handler(error):
                raise
            self.refusal = f"the spec's {operation} can raise {error!r}"
            return None
        return Transition(Frozen(subject), Frozen(result))

    def _keys_of_class(self) -> dict[str, Any]:
        return {name: Frozen(value) for name, value in _class_data(self._class).items()}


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
