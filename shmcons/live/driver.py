"""What a real worker adds to a process's port: spinning waits, atomics and events."""

import mmap
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from shmcons.algorithms.events import ENTER
from shmcons.algorithms.port import Truthy
from shmcons.errors import IncompleteError
from shmcons.live import atomics
from shmcons.live.scoreboard import NOTES
from shmcons.live.shipping import dumps
from shmcons.live.tracer import Tracer
from shmcons.registers.port import Port
from shmcons.registers.updates import Update

NOTES_BYTES = 1 << 26  # for each attempt, in a sparse file
RESULT = "result"  # among the kinds of event


class RealDriver:
    def __init__(
        self,
        tracer: Tracer,
        registers: memoryview,
        record: Port,
        notes: tuple[int, int],
        classes: Sequence[type],
    ) -> None:
        """`notes` is a descriptor and an offset in its file."""
        self._tracer, self._registers, self._record = tracer, registers, record
        self._notes_at, self._classes = notes, classes
        self._notes: mmap.mmap | None = None

    def wait_until(self, condition: Callable[[], Truthy]) -> Truthy:
        tracer, may_spin = self._tracer, self._tracer.may_spin
        tracer.watch_for_spins(False)
        tracer.moved_on()
        try:
            while True:
                steps, changes = tracer.steps, tracer.changes
                if answer := condition():
                    return answer
                if tracer.changes == changes:
                    tracer.tried_in_vain(False)
                else:
                    tracer.moved_on()
                tracer.max_steps += tracer.steps - steps  # waiting is not hanging
                tracer.pause()
        finally:
            tracer.moved_on()
            tracer.watch_for_spins(may_spin)

    def checkpoint(self, state: tuple[Hashable, ...]) -> None:
        pass

    def flip(self, numerator: int, denominator: int) -> bool:
        return self._tracer.draw(denominator) < numerator

    def update(self, address: int, update: Update) -> int:
        self._tracer.count_store(address)
        old = atomics.execute(self._registers, address, update)
        self._tracer.keep_update(update, old)
        self._tracer.changes += update.apply(old) != old
        return old

    def announce(self, kind: str, detail: Any) -> None:
        """One store publishes a note, so a kill leaves it whole or absent."""
        note = dumps((self._tracer.stamp(), kind, detail), self._classes)
        if self._notes is None:
            self._notes = mmap.mmap(self._notes_at[0], NOTES_BYTES, offset=self._notes_at[1])
        if self._notes.tell() + len(note) > NOTES_BYTES:
            raise IncompleteError(f"a process's events and result may take at most {NOTES_BYTES:,} bytes")
        self._notes.write(note)
        self._record.store(NOTES, self._notes.tell())
        self._tracer.changes += 1
        if kind == ENTER:
            self._tracer.pause()  # or on a few cores nobody would ever find a short section occupied
