"""Tells from the scoreboard when all the running workers are waiting for memory that nobody will change."""

from collections.abc import Collection, Sequence

from shmcons.live.scoreboard import FUTILE_TRIES, LOOPING, SPIN_STEPS, STEPS, WAIT, Record


class StalemateDetector:
    def __init__(self, records: Sequence[Record], max_steps: int) -> None:
        self._loads, self._max_steps = [record.words.load for record in records], max_steps
        self._first_seen: dict[int, tuple[int, int]] = {}
        """Each one's wait and futile tries, when all were first seen waiting."""

    def reset(self) -> None:
        self._first_seen = {}

    def is_stalemate(self, running: Collection[int]) -> bool:
        """Whether each has made a whole futile try since all were first seen waiting."""
        waits = {}
        for index in running:
            waits[index] = self._loads[index](WAIT), self._loads[index](FUTILE_TRIES)
            if not waits[index][1]:
                self.reset()
                return False
        first = self._first_seen
        if waits.keys() != first.keys() or any(waits[at][0] != first[at][0] for at in waits):
            self._first_seen = first = waits
        # The second try began after the first ended, so by the third everyone has seen the memory at rest.
        return all(waits[at][1] >= first[at][1] + 3 for at in waits)

    def are_out_of_steps(self, running: Collection[int]) -> bool:
        """Whether all those are that do not wait. A loop that stores or draws is never seen to wait."""
        steps = [self._loads[at](STEPS) for at in running if not self._loads[at](FUTILE_TRIES)]
        return bool(steps) and min(steps) >= self._max_steps

    def is_looping(self, index: int) -> bool:
        """Whether its wait is a plain loop, which may be bounded."""
        return bool(self._loads[index](LOOPING))

    def has_looped_in_vain(self, index: int) -> bool:
        """Whether it has used up its steps since the stalemate began."""
        tries = self._loads[index](FUTILE_TRIES) - self._first_seen[index][1]
        return tries * SPIN_STEPS >= self._max_steps
