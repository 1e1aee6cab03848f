"""A term lasts as long as its process: over an exec, and no longer for the children that it leaves."""

import os
import signal
import subprocess
import time
from contextlib import ExitStack

import pytest
from handles.agreement_support import Child, fresh_name, python
from handles.cell_support import is_free
from support import eventually

import shmcons
from shmcons import Lease
from shmcons.handles.lease import liveness

name = pytest.fixture(fresh_name)


@pytest.fixture
def start():
    """Starts `body` in a child whose standard streams are pipes. Gives it once it has printed a line."""

    def run(body):
        (reading, stdin), (stdout, writing) = os.pipe(), os.pipe()

        def redirected():
            os.dup2(reading, 0), os.dup2(writing, 1), os.close(stdin)
            body()

        child = cleanup.enter_context(Child(redirected))
        for end in reading, stdin, stdout, writing:
            cleanup.callback(os.close, end)
        os.read(stdout, 100)
        return child

    with ExitStack() as cleanup:
        yield run


def becoming(name, script, **settings):
    return lambda: (Lease(name, **settings).acquire(), os.execvp("bash", ["bash", "-c", script]))


CLOSE_ALL = 'for each in {3..200}; do eval "exec $each>&-"; done'


@pytest.mark.parametrize("script", [":", CLOSE_ALL], ids=["plain", "closes its descriptors"])
@pytest.mark.parametrize("frozen_after", [None, 0.01])
def test_a_term_survives_exec_until_the_process_ends(name, start, script, frozen_after):
    job = start(becoming(name, f"{script}; echo; read line", frozen_after=frozen_after))
    assert shmcons.names(name) == [name] and not shmcons.remove(name, if_idle=True)
    assert not is_free(name, 0.05)
    os.kill(job.pid, signal.SIGKILL)
    assert is_free(name, 30)


def test_a_waiter_that_cannot_see_the_process_goes_by_its_lock(name, start, monkeypatch):
    monkeypatch.setattr(liveness, "state_of", lambda *_: None)  # as from another pid namespace
    job = start(becoming(name, "exec 3>&- 4>&- 5>&- 6>&- 7>&- 8>&- 9>&-; echo; read line"))
    assert not is_free(name)
    job.kill()
    assert is_free(name)


@pytest.mark.parametrize("how", ["system", "exec"])
def test_a_child_that_inherits_the_descriptor_does_not_prolong_the_term(name, start, how):
    def holding():
        Lease(name).acquire()
        os.system("cat <&0 >/dev/null & echo")
        time.sleep(600)

    script = "exec 3<&0; cat <&3 >/dev/null & echo; read line"
    job = start(holding if how == "system" else becoming(name, script))
    os.kill(job.pid, signal.SIGKILL)
    eventually(lambda: is_free(name))


def test_a_release_is_a_release_although_the_process_lives_and_has_spawned(name):
    with Lease(name):
        child = subprocess.Popen(["cat"], stdin=subprocess.PIPE, close_fds=False)
    with child:
        assert is_free(name)


@pytest.mark.slow
def test_the_next_program_enters_the_term_again_and_its_release_does_not_end_it(name):
    source = """if True:
        import os, sys, shmcons
        name, restarts = sys.argv[1], int(sys.argv[2])
        for _ in range(20):
            with shmcons.Lease(name, timeout=0):
                pass
        with shmcons.Lease(name, timeout=0):
            if restarts:
                os.execv(sys.executable, [*sys.orig_argv[:-1], str(restarts - 1)])
        if os.fork() == 0:
            try:
                shmcons.Lease(name).acquire(0)
            except TimeoutError:
                print("held", len(os.listdir("/proc/self/fd")), flush=True)
            os._exit(0)
        os.wait()
    """
    assert python(source, name, "1") == python(source, name, "3") != ""
    assert is_free(name)
