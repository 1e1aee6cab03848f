"""The reference count of Rust's `Arc` and C++'s `shared_ptr`, and the data race that its orders prevent."""

import shmcons
from shmcons import AlgorithmPort, Layout

CONTENTS = 7


class ReferenceCount(shmcons.Algorithm):
    """Each process has a reference, reads the object, and drops the reference. The last one frees the object.

    Every drop releases, and the last also acquires, so every read happens before the free.
    """

    atomics = True
    survives = ("kill", "stop")
    typical_steps = 5

    def __init__(self, procs: int, layout: Layout) -> None:
        self.count, self.data = layout.add("COUNT", 1, initial=procs), layout.add("DATA", 1, initial=CONTENTS)
        self.has_reference = layout.add("HAS_REFERENCE", procs, initial=1)

    def process(self, port: AlgorithmPort, seat: int) -> int:
        if not port.load(self.has_reference[seat], order="plain"):
            return CONTENTS
        contents = port.load(self.data[0], order="plain")
        port.store(self.has_reference[seat], 0, order="plain")
        if self.drop(port):
            port.store(self.data[0], 0, order="plain")
        return contents

    def drop(self, port: AlgorithmPort) -> bool:
        """Whether this was the last reference."""
        if port.fetch_add(self.count[0], -1, order="release") != 1:
            return False
        port.fence("acquire")
        return True

    def holds(self, results: tuple[int | None, ...]) -> bool:
        return set(results) <= {CONTENTS, None}


class ReferenceCountRelaxed(ReferenceCount):
    """The count is right, but nothing orders one process's read before another's free. x86 hides that."""

    def drop(self, port: AlgorithmPort) -> bool:
        return port.fetch_add(self.count[0], -1, order="relaxed") == 1
