"""Fresh names, forked callers, and faults at a chosen line. Spawned workers import this: keep it light."""

import os
import pickle
import secrets
import signal
import subprocess
import sys
import tempfile
import traceback
from contextlib import contextmanager
from pathlib import Path

import shmcons
from shmcons.blocks.named import open_named, path_of
from shmcons.handles.agreement.plan import plan_of
from shmcons.live.lifetime import fork_child
from shmcons.registers.port import Port

PACKAGE = os.path.dirname(shmcons.__file__)


def fresh_names():
    """A fixture's body: gives name(suffix), and removes the blocks afterwards."""
    prefix, paths = f"test {secrets.token_hex(8)}", set()

    def name(suffix=""):
        paths.add(file_of(prefix + suffix))
        return prefix + suffix

    yield name
    for path in paths:
        path.unlink(missing_ok=True)


def fresh_name():
    """A fixture's body."""
    for name in fresh_names():
        yield name()


def private_folder(monkeypatch):
    """A fixture's body: a folder of blocks that no other test sweeps, and that other users can reach."""
    with tempfile.TemporaryDirectory(suffix=" b*ocks") as path:
        monkeypatch.setenv("SHMCONS_DIR", path)
        yield Path(path)


def file_of(name):
    return Path(path_of(name))


def close_shortcut(name):
    """Leave each slot as a caller killed in the shortcut does, so that the next runs the instances."""
    block = open_named(name)
    reduction, port = plan_of(block).reduction, Port(block.registers)
    for slot in range(reduction.slots):
        port.store(reduction.door + slot, 1)


class Child:
    """Runs `body` in a fork. As a context manager, it kills the child at the end."""

    def __init__(self, body):
        reading, writing = os.pipe()

        def run():
            try:
                outcome = body(), None
            except BaseException as error:
                outcome = traceback.format_exc(), error
            os.write(writing, pickle.dumps(outcome))

        self.pid, self._reaped = fork_child(run), False
        os.close(writing)
        self._pipe = open(reading, "rb")  # noqa: SIM115

    def was_struck(self):
        """Wait until it stops or ends, and say whether a signal did that."""
        return os.waitid(os.P_PID, self.pid, os.WEXITED | os.WSTOPPED | os.WNOWAIT).si_code != os.CLD_EXITED

    def result(self):
        os.kill(self.pid, signal.SIGCONT)
        with self:
            value, error = pickle.load(self._pipe)
        if error:
            raise error from RuntimeError(value)
        return value

    def kill(self):
        if not self._reaped:
            self._reaped = True
            os.kill(self.pid, signal.SIGKILL)
            os.waitpid(self.pid, 0)
            self._pipe.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()


def together(bodies):
    """The results of forked children that start at one moment."""
    gate, opener = os.pipe()
    children = [Child(lambda body=body: os.read(gate, 1) and body()) for body in bodies]
    os.write(opener, bytes(len(children)))
    os.close(gate)
    os.close(opener)
    return [child.result() for child in children]


@contextmanager
def before_line(number, action, within=PACKAGE):
    """Call `action` just before this thread's `number`th line in the files under `within`."""

    def trace(frame, event, _):
        nonlocal number
        if not frame.f_code.co_filename.startswith(within) or frame.f_code.co_name == "__del__":
            return None
        if event == "line" and (number := number - 1) == 0:
            action()
        return trace

    earlier = sys.gettrace()
    sys.settrace(trace)
    try:
        yield
    finally:
        sys.settrace(earlier)


def struck_at(number, fault, body, within=PACKAGE):
    """A child that runs `body`, and sends itself the signal `fault` at that line."""

    def run():
        with before_line(number, lambda: os.kill(os.getpid(), fault), within):
            return body()

    return Child(run)


def stopped_in_seat(body):
    """A child that has stopped just as `body`, holding a seat, was about to publish its value."""

    def run():
        def stop(frame, event, _):
            if event == "call" and frame.f_code.co_name == "publish":
                os.kill(os.getpid(), signal.SIGSTOP)

        sys.setprofile(stop)
        return body()

    child = Child(run)
    assert child.was_struck()
    return child


def python(source, *arguments):
    """What a new interpreter prints. It must succeed, and say nothing on stderr."""
    line = [sys.executable, "-X", "dev", "-c", source, *arguments]
    done = subprocess.run(line, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def resources():
    """This process's descriptors, and its mappings of shared memory."""
    return len(os.listdir("/proc/self/fd")), Path("/proc/self/maps").read_text().count("/dev/shm/")


def send_result(pipe, call):
    pipe.send(call())


def results_of(context, calls):
    """Run each call in a multiprocessing process of its own."""
    pipes = [context.Pipe(duplex=False) for _ in calls]
    workers = [
        context.Process(target=send_result, args=(sender, call))
        for (_, sender), call in zip(pipes, calls, strict=True)
    ]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert [worker.exitcode for worker in workers] == [0] * len(workers)
    return [receiver.recv() for receiver, _ in pipes]
