"""Interning: gives each distinct value a small integer, so that states can be rows of integers."""

from collections.abc import Hashable
from typing import Generic, TypeVar

Item = TypeVar("Item", bound=Hashable)


class Interner(Generic[Item]):
    """Numbers things from 0, in the order in which it first meets them."""

    def __init__(self, *first: Item) -> None:
        self.items = list(first)
        self.numbers = {item: number for number, item in enumerate(first)}

    def number(self, item: Item) -> int:
        number = self.numbers.setdefault(item, len(self.items))
        if number == len(self.items):
            self.items.append(item)
        return number
