"""What each read-modify-write means, for the simulator and the checker. No port here can run one."""

from typing import NamedTuple

WORDS = 2**64
COMPARE_AND_SWAP, FETCH_ADD, SWAP = "compare_and_swap", "fetch_add", "swap"

# The orders of C11. They matter only to the checker's model of it.
LOAD_ORDERS, STORE_ORDERS = ("relaxed", "acquire"), ("relaxed", "release")
UPDATE_ORDERS = ("relaxed", "acquire", "release", "acq_rel")


def check_order(order: object, choices: tuple[str, ...]) -> str:
    if order not in choices:
        hint = "; for seq_cst, use port.fence()" if order == "seq_cst" else ""
        raise ValueError(f"order must be one of {', '.join(map(repr, choices))}, not {order!r}{hint}")
    return str(order)


class Update(NamedTuple):
    instruction: str
    operands: tuple[int, ...]
    order: str = "acq_rel"

    def apply(self, old: int) -> int:
        """The word that takes the place of `old`."""
        if self.instruction == FETCH_ADD:
            return (old + self.operands[0]) % WORDS
        return self.operands[-1] if self.instruction == SWAP or old == self.operands[0] else old
