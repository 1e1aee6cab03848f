"""x86-TSO's store buffer, for the simulator and the checker alike: a process's stores that have yet to land.

They land oldest first. Until then only their own process sees them. A buffer is a tuple, so that it can be
part of a search's state, and the empty one is ().
"""

Store = tuple[int, int]
"""An address and a word."""
StoreBuffer = tuple[Store, ...]


def with_store(buffer: StoreBuffer, address: int, word: int) -> StoreBuffer:
    return (*buffer, (address, word))


def forwarded(buffer: StoreBuffer, address: int) -> int | None:
    """What its process's load gets from it: the word of the newest store to that address, if there is one."""
    for stored_at, word in reversed(buffer):
        if stored_at == address:
            return word
    return None


def next_to_land(buffer: StoreBuffer) -> tuple[Store, StoreBuffer]:
    """The oldest store, and the buffer without it."""
    return buffer[0], buffer[1:]
