"""Memory that a test can interrupt, and real monitor processes that it can signal."""

import os
import signal
import subprocess
import sys
from collections import defaultdict


class Killed(Exception):
    pass


class Words:
    """A port over a dict. `before_access` runs before each access; the store after `stores_left` kills."""

    def __init__(self, words=None, stores_left=None, before_access=lambda: None):
        self.words = defaultdict(int) if words is None else words
        self.stores_left = stores_left
        self.before_access = before_access
        self.loaded, self.stored = [], []

    def load(self, address):
        self.before_access()
        self.loaded.append(address)
        return self.words[address]

    def store(self, address, word):
        self.before_access()
        if self.stores_left is not None and len(self.stored) >= self.stores_left:
            raise Killed
        assert 0 <= word < 2**64
        self.stored.append(address)
        self.words[address] = word

    def fence(self):
        pass


def at_access(index, action):
    """A `before_access` hook that runs `action` once, just before the access with this index."""
    accesses = iter(range(10**9))
    return lambda: next(accesses) == index and action()


_SERVE = """
import os, signal, sys, shmcons
m = shmcons.Monitor(sys.argv[1], int(sys.argv[2]), **eval(sys.argv[3]))
print(m.seat, flush=True)
for line in sys.stdin:
    print(repr(eval(line)), flush=True)
"""


class Peer:
    """An unrelated process with a monitor `m`, which evaluates what it is asked. It ends with its input."""

    def __init__(self, name, procs, **options):
        command = [sys.executable, "-c", _SERVE, name, str(procs), repr(options)]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.seat = int(self.process.stdout.readline())

    def ask(self, expression):
        print(expression, file=self.process.stdin, flush=True)
        return eval(self.process.stdout.readline())

    def stop(self):
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED)

    def resume(self):
        self.process.send_signal(signal.SIGCONT)

    def kill(self):
        if self.process.returncode is None:
            self.process.kill()
            self.process.communicate()
