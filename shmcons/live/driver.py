"""Gives an algorithm's port its waits, events and read-modify-writes on a real process."""

from collections.abc import Callable, Sequence
from typing import Any

from shmcons.algorithms.events import ENTER
from shmcons.algorithms.port import Truthy
from shmcons.errors import IncompleteError
from shmcons.live import atomics
from shmcons.live.serialisation import dumps
from shmcons.live.tracer import Tracer
from shmcons.registers.updates import Update

NOTES_BYTES = 1 << 26  # for each attempt
RESULT = "result"  # among the kinds of event


class RealDriver:
    def __init__(
        self,
        tracer: Tracer,
        registers: memoryview,
        publish: Callable[[bytes], object],
        classes: Sequence[type],
    ) -> None:
        self._tracer, self._registers, self._publish, self._classes = tracer, registers, publish, classes
        self._notes_bytes = 0

    def wait_until(self, condition: Callable[[], Truthy]) -> Truthy:
        tracer, may_spin = self._tracer, self._tracer.may_spin
        tracer.detect_spins(False)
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
            tracer.detect_spins(may_spin)

    def checkpoint(self) -> None:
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
        note = dumps((self._tracer.stamp(), kind, detail), self._classes)
        self._notes_bytes += len(note)
        if self._notes_bytes > NOTES_BYTES:
            raise IncompleteError(f"a process's events and result may take at most {NOTES_BYTES:,} bytes")
        self._publish(note)
        self._tracer.changes += 1
        if kind == ENTER:
            self._tracer.pause()  # or on a few cores nobody would ever find a short section occupied
