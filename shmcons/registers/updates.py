"""What each read-modify-write means, for the simulator and the checker. No port here can run one."""

from typing import NamedTuple

WORDS = 2**64
COMPARE_AND_SWAP, FETCH_ADD, SWAP = "compare_and_swap", "fetch_add", "swap"


class Update(NamedTuple):
    instruction: str
    operands: tuple[int, ...]

    def apply(self, old: int) -> int:
        """The word that takes the place of `old`."""
        if self.instruction == FETCH_ADD:
            return (old + self.operands[0]) % WORDS
        return self.operands[-1] if self.instruction == SWAP or old == self.operands[0] else old
