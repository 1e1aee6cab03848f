"""What the tests of Cell, Lease and once share."""

import os
import signal
import time
from contextlib import contextmanager

from agreement_support import Child

from shmcons import Lease
from shmcons.blocks.named import open_named
from shmcons.handles.lease.state import describe


def add_one(number):
    return number + 1


def state_of(name):
    return describe(open_named(name))


class Flag:
    """Set in one process, and awaited in another."""

    def __init__(self):
        self._reading, self._writing = (
            os.fdopen(end, mode, 0) for end, mode in zip(os.pipe(), ("rb", "wb"), strict=True)
        )

    def set(self):
        self._writing.write(b"!")

    def wait(self):
        self._reading.read(1)


def stop(child):
    os.kill(child.pid, signal.SIGSTOP)
    assert child.was_struck()


@contextmanager
def holder(name, frozen_after=None, then=lambda term: time.sleep(600)):
    """A child that holds the lease by now. Its result is `then(term)`."""
    holding = Flag()

    def hold():
        term = Lease(name, frozen_after).acquire()
        holding.set()
        return then(term)

    with Child(hold) as child:
        holding.wait()
        yield child
