"""How a protocol declares its constants. They decide how fast a run is, and never whether it is safe."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from shmcons.arguments import whole

MAX_WORDS = 1 << 24  # a trace entry has 24 bits for an address


class Constant(NamedTuple):
    least: int = 1
    most: int = MAX_WORDS
    unrecorded: int | None = None
    """For a constant that is younger than its protocol: the value that older blocks run with."""

    def check(self, name: str, value: Any) -> int:
        return whole(name, value, self.least, self.most)


class Tuning(NamedTuple):
    """One protocol's constants."""

    constants: Mapping[str, Constant]
    complete: Callable[[int, dict[str, int]], dict[str, int]]
    """(procs, some values) -> all values. Given all, it must give them back, in every later release."""

    def resolve(self, procs: int, given: Mapping[str, int]) -> dict[str, int]:
        own = {name: given[name] for name in self.constants if name in given}
        values = self.complete(procs, own)
        return {name: values[name] for name in self.constants}

    def recall(self, procs: int, recorded: Mapping[str, Any]) -> dict[str, int]:
        """The values that a block's creator ran. None comes from today's defaults."""
        values = {
            name: constant.check(name, recorded.get(name, constant.unrecorded))
            for name, constant in self.constants.items()
        }
        if self.resolve(procs, values) != values:
            raise ValueError("no release has recorded these constants")
        return values


NO_CONSTANTS = Tuning({}, lambda procs, given: {})
RIVAL_ROUNDS = Tuning({"rival_rounds": Constant(0)}, lambda procs, given: {"rival_rounds": 32, **given})
