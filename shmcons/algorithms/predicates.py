"""Calls a user's `holds`, `invariant` or event, insists on a truth value, and says why one was false."""

import inspect
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any

from shmcons.algorithms.places import blaming, definition_of
from shmcons.registers.layout import Region, register_name

_MOST_WORDS_SHOWN = 8
_LONGEST_TEXT = 200


def ask(name: str, predicate: Callable[..., object], *arguments: Any) -> bool:
    """Its answer. A tuple or a generator is true whatever is in it, so only True, False, 1 and 0 will do."""
    return _as_truth(name, predicate, predicate(*arguments))


def is_true(name: str, predicate: Callable[..., object], *arguments: Any, on: object = None) -> bool:
    """As `ask`, but what the predicate raises is told as bad input, with its line."""
    try:
        answer = predicate(*arguments)
    except (Exception, SystemExit):
        with blaming(f"{name} failed" if on is None else f"{name} failed on {brief(on)}"):
            raise
    return _as_truth(name, predicate, answer)


def _as_truth(name: str, predicate: Callable[..., object], answer: object) -> bool:
    if answer is True or answer is False:
        return answer
    is_numpys = getattr(answer, "shape", None) == () and getattr(answer, "dtype", None) == "bool"
    if is_numpys or (isinstance(answer, Integral) and answer in (0, 1)):
        return bool(answer)
    if inspect.iscoroutine(answer):
        answer.close()  # or Python warns that it was never awaited
    advice = "is a `return` missing?" if answer is None else "use a comparison, `and` or all(...)"
    place = definition_of(predicate)
    where = f" ({place.file}, line {place.line})" if place else ""
    raise TypeError(f"{name} must give True or False, not {brief(answer)}{where}; {advice}")


def takes_memory(holds: Callable[..., object]) -> bool:
    """Whether it has a second parameter that is either required or named `memory`."""
    try:
        parameters = list(inspect.signature(holds).parameters.values())
    except (TypeError, ValueError):  # a built-in function, such as `all`
        return False
    return any(
        each.kind <= each.POSITIONAL_OR_KEYWORD and (each.default is each.empty or each.name == "memory")
        for each in parameters[1:2]
    )


def words_read(predicate: Callable[[Any], object], words: Sequence[int], regions: Sequence[Region]) -> str:
    """Such as ", with X[0] = 3": the words that the predicate looks at. It is called once more, to see."""
    spy = Words(len(words), words.__getitem__)
    predicate(spy)
    addresses = list(spy.addresses)
    if len(addresses) > _MOST_WORDS_SHOWN:
        addresses = [address for address in addresses if words[address]] or addresses
    shown = [f"{register_name(regions, each)} = {words[each]}" for each in addresses[:_MOST_WORDS_SHOWN]]
    more = len(spy.addresses) - len(shown)
    return f", with {', '.join(shown)}{f' and {more:,} more' * bool(more)}" if shown else ""


def brief(value: object) -> str:
    text = repr(value)
    return text if len(text) <= _LONGEST_TEXT else f"{text[: _LONGEST_TEXT - 3]}..."


class Memory(Sequence[int]):
    """The words as a predicate is given them, the same in every tool. A subclass says where they are."""

    def __init__(self, size: int) -> None:
        self._addresses = range(size)

    def word(self, address: int) -> int:
        raise NotImplementedError

    def words(self, addresses: range) -> tuple[int, ...]:
        return tuple(map(self.word, addresses))

    def __len__(self) -> int:
        return len(self._addresses)

    def __getitem__(self, index: Any) -> Any:
        chosen = self._addresses[index]
        return self.words(chosen) if isinstance(chosen, range) else self.word(chosen)

    def __iter__(self) -> Any:
        return iter(self.words(self._addresses))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(self[:])


class Words(Memory):
    """Those that a function gives. It remembers which were read."""

    def __init__(self, size: int, read: Callable[[int], int]) -> None:
        super().__init__(size)
        self._read = read
        self.addresses: dict[int, None] = {}

    def word(self, address: int) -> int:
        self.addresses[address] = None
        return self._read(address)
