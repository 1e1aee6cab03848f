"""A growing array of 32-bit integers. It is the interpreted fallback of ints.pyx, where `at` is a pointer."""

from array import array


class Ints:
    def __init__(self, length: int = 0) -> None:
        """All zero."""
        self.at = array("i", bytes(4 * length))
        self.length = length

    def push(self, value: int) -> int:
        if self.length == len(self.at):
            self.at.append(value)
        else:
            self.at[self.length] = value
        self.length += 1
        return 0

    def extend(self, source: "Ints", start: int, count: int) -> int:
        self.at[self.length :] = source.at[start : start + count]
        self.length += count
        return 0

    def prefetch(self, index: int) -> None:
        """Compiled, it asks the processor to bring this item into its cache."""

    def shorten(self, length: int) -> None:
        self.length = length

    def get(self, index: int) -> int:
        """For interpreted callers, which cannot use a C pointer."""
        if not 0 <= index < self.length:
            raise IndexError(index)
        return self.at[index]

    def put(self, index: int, value: int) -> None:
        self.get(index)
        self.at[index] = value
