"""C11's memory orders, and what each read-modify-write means. No port in this package can run one."""

from typing import NamedTuple

WORDS = 2**64
COMPARE_AND_SWAP, SWAP = "compare_and_swap", "swap"
FETCH_ADD, FETCH_AND, FETCH_OR = "fetch_add", "fetch_and", "fetch_or"
DECREMENT = "decrement"  # unless the word is 0. Only a semaphore has it.

PLAIN, RELAXED, SEQ_CST = "plain", "relaxed", "seq_cst"
ACQUIRE, RELEASE, ACQ_REL = "acquire", "release", "acq_rel"
ACQUIRING, RELEASING = frozenset([ACQUIRE, ACQ_REL, SEQ_CST]), frozenset([RELEASE, ACQ_REL, SEQ_CST])

LOAD_ORDERS, STORE_ORDERS = (PLAIN, RELAXED, ACQUIRE, SEQ_CST), (PLAIN, RELAXED, RELEASE, SEQ_CST)
UPDATE_ORDERS, FAILURE_ORDERS = (RELAXED, ACQUIRE, RELEASE, ACQ_REL, SEQ_CST), (RELAXED, ACQUIRE, SEQ_CST)
FENCE_ORDERS = (ACQUIRE, RELEASE, ACQ_REL, SEQ_CST)

_WITHOUT_RELEASE = {RELEASE: RELAXED, ACQ_REL: ACQUIRE}


def check_order(order: object, choices: tuple[str, ...], name: str = "order") -> str:
    if order not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {order!r}")
    return str(order)


class Update(NamedTuple):
    instruction: str
    operands: tuple[int, ...]
    order: str = ACQ_REL
    failure: str | None = None
    """The order of a compare-and-swap that fails, if the caller has given one."""

    @property
    def failure_order(self) -> str:
        """By default it is `order` without its release, as in C++."""
        return self.failure or _WITHOUT_RELEASE.get(self.order, self.order)

    def fails(self, old: int) -> bool:
        """Whether it only loads."""
        if self.instruction == DECREMENT:
            return old == 0
        return self.instruction == COMPARE_AND_SWAP and old != self.operands[0]

    def apply(self, old: int) -> int:
        """The word that takes the place of `old`."""
        operand = self.operands[-1]
        if self.instruction == FETCH_ADD:
            return (old + operand) % WORDS
        if self.instruction == DECREMENT:
            return max(old - 1, 0)
        if self.instruction == FETCH_AND:
            return old & operand
        if self.instruction == FETCH_OR:
            return old | operand
        return old if self.fails(old) else operand
