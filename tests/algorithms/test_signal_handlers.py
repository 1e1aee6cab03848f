"""What the program's own signal handler raises comes out as itself, wherever the signal lands."""

import signal

import pytest

import shmcons


def interrupted_in(method):
    def interrupt(*_):
        signal.raise_signal(signal.SIGUSR1)

    class Spec:
        touch = interrupt if method == "spec" else lambda self: None

    class Mine(shmcons.Algorithm):
        spec = Spec

        def __init__(self, procs, layout):
            layout.add("X", 1)

        def process(self, port, seat):
            port.perform("touch")

        def touch(self, port, seat):
            port.load(0)
            if method == "process":
                interrupt()

        def holds(self, results):
            return method != "holds" or interrupt()

    return Mine


@pytest.fixture
def restore_handler():
    before = signal.getsignal(signal.SIGUSR1)
    yield
    signal.signal(signal.SIGUSR1, before)


@pytest.mark.parametrize("kind", [TimeoutError, SystemExit])
@pytest.mark.parametrize("method", ["process", "holds", "spec"])
@pytest.mark.parametrize("tool", [shmcons.simulate, shmcons.check])
def test_a_handlers_error_is_not_the_algorithms(tool, method, kind, restore_handler):
    def handler(number, frame):
        raise kind("from the handler")

    signal.signal(signal.SIGUSR1, handler)
    with pytest.raises(kind, match=r"^from the handler$"):
        tool(protocol=interrupted_in(method), procs=2)
