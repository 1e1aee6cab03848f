"""What the tests of Cell, Lease and once share."""

import os
import signal
import time
from contextlib import contextmanager, suppress
from contextvars import Context

import psutil
from handles.agreement_support import Child
from support import eventually

from shmcons import Lease
from shmcons.blocks.named import open_named
from shmcons.handles.lease.state import describe
from shmcons.registers.port import ENGINE

STRIDE = 1 if ENGINE == "compiled" else 13  # interpreted calls have thousands of lines


def add_one(number):
    return number + 1


def state_of(name):
    return describe(open_named(name))


def as_another(call, *arguments, **keywords):
    """As a caller that holds nothing, since holds belong to a context."""
    return Context().run(call, *arguments, **keywords)


def is_free(name, within=0, slots=1):
    with suppress(TimeoutError):
        as_another(Lease(name, slots=slots).acquire, within).release()
        return True
    return False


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


def has_ended(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def stop(child):
    os.kill(child.pid, signal.SIGSTOP)
    assert child.was_struck()


def wait_until_asleep(child):
    eventually(lambda: psutil.Process(child.pid).status() == psutil.STATUS_SLEEPING)


@contextmanager
def holder(name, frozen_after=None, then=lambda term: time.sleep(600), slots=1):
    """A child that holds the lease by now. Its result is `then(term)`."""
    holding = Flag()

    def hold():
        term = Lease(name, frozen_after, slots=slots).acquire()
        holding.set()
        return then(term)

    with Child(hold) as child:
        holding.wait()
        yield child
