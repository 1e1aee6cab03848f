"""Interns the memories of a game as integers. Registers that nobody writes cost nothing."""

from shmcons.algorithms.setup import Setup
from shmcons.checker.flat.interning import Memories
from shmcons.checker.interner import Interner
from shmcons.registers.layout import initial_words


class GameMemories:
    """Memory 0 has the initial words."""

    def __init__(self, setup: Setup) -> None:
        self._initial = dict(initial_words(setup.regions))
        self._memories = Memories(setup.words)
        self._words: Interner[int | None] = Interner(None)  # None is a register's initial word

    def load(self, memory: int, address: int) -> int:
        word = self._words.items[self._memories.read(memory, address)]
        return self._initial.get(address, 0) if word is None else word

    def store(self, memory: int, address: int, word: int) -> int:
        number = 0 if word == self._initial.get(address, 0) else self._words.number(word)
        return self._memories.write(memory, address, number)
