"""The interpreted fallback of fiber.pyx, which it documents. Only a compiled protocol needs a fiber.

A compiled protocol holds no Python object while it runs. So it can have a stack of a few kilobytes, switch
away from it in a few instructions, and be dropped at any step, which a greenlet cannot.
"""

from shmcons.registers.port import Proposer
from shmcons.traces.attempts import Entrant


class Stacks:
    """One for each seat."""

    count: int

    def __init__(self, count: int) -> None:
        raise NotImplementedError("only the compiled engine has fibers")


class Fiber:
    request: int
    address: int
    word: int
    """The word to store, the word loaded, or the decision."""
    fell_back: bool
    error: BaseException | None

    def __init__(
        self, stacks: Stacks, proposer: Proposer, words: int, entrant: Entrant, fences: bool
    ) -> None:
        """It takes over its seat's stack. Without `fences` it does not stop at one."""

    def resume(self) -> None:
        """Run it to its next request."""

    def close(self) -> None:
        """It must not be resumed after this."""
