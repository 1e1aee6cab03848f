"""Detects timestamps from a clock that is ahead, so that they count for nothing."""

from collections.abc import Callable

Clock = Callable[[], int]


class Present:
    """With no `clock`, every member's is trusted, and no stamp is in the future."""

    def __init__(self, clock: Clock | None = None, slack: int = 0) -> None:
        self._clock, self._slack = clock, slack
        self._reached = 0
        self._latest: int | None = None

    def is_future(self, stamp: int) -> bool:
        """The clock is read after the stamp was, since the caller's own `now` may be from before a pause."""
        if stamp <= self._reached or self._clock is None:
            return False
        self._reached = reached = self._clock() + self._slack  # another thread may store an older one
        return stamp > reached

    def went_back(self, now: int) -> bool:
        """True at the first call, and whenever `now` shows that our own clock had been ahead."""
        if self._clock is None:
            return False
        latest, self._latest = self._latest, now
        if latest is None or now + self._slack < latest:
            self._reached = 0
            return True
        return False
