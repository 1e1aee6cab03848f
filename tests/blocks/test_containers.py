"""In namespaces of our own: a small /dev/shm, and a /proc that numbers processes as the outside does."""

import shutil
import subprocess
import sys

import pytest
from support import COMMAND


def unshared(*line):
    if (
        not shutil.which("unshare")
        or subprocess.run(["unshare", "-mpf", "true"], capture_output=True).returncode
    ):
        pytest.skip("this user cannot make namespaces")
    done = subprocess.run(["unshare", *line], capture_output=True, text=True, start_new_session=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def with_shared_memory(size, source):
    script = f'mount -t tmpfs -o size={size} tmpfs /dev/shm && exec "$@"'
    return unshared("--mount", "sh", "-c", script, "sh", sys.executable, "-c", source)


@pytest.mark.slow
def test_3000_finished_once_names_fit_dockers_64_mb():
    source = """if True:
        import shmcons
        for key in range(3000):
            shmcons.once(f"key {key}", lambda: "x" * 1000)
        print(len(shmcons.names("key ")))
    """
    assert with_shared_memory("64m", source) == "3000\n"


@pytest.mark.slow
def test_a_folder_that_a_killed_process_has_filled_with_leases_is_swept():
    source = """if True:
        import contextlib, os, shmcons
        from shmcons.handles.lease import spec
        spec.sweep_if_due = lambda _: None
        if os.fork() == 0:
            with contextlib.suppress(shmcons.NoRoomError):
                for key in range(1000):
                    shmcons.Lease(f"key {key}").acquire()
            os._exit(key < 10)
        with shmcons.Lease(str(os.wait()[1])):
            print(*shmcons.names())
    """
    assert with_shared_memory("256k", source) == "0\n"


@pytest.mark.slow
def test_a_full_dev_shm_stops_a_once_before_its_function_and_never_after():
    source = """if True:
        import contextlib, os, shmcons
        def fill():
            with open("/dev/shm/filler", "ab", 0) as file, contextlib.suppress(OSError):
                while True:
                    file.write(bytes(4096))
            return "x" * 100_000
        try:
            shmcons.once("large", lambda: print("ran"), max_bytes=2_000_000)
        except shmcons.BlockError as error:
            print("no room" in str(error))
        first = shmcons.once("fits", fill, max_bytes=100_000)
        print(first == fill() == shmcons.once("fits", print))
    """
    assert with_shared_memory("1m", source) == "True\nTrue\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    "words", [["--procs", "2"], ["timeliness", "--procs", "2", "--seconds", "0.1"]], ids=str
)
def test_real_processes_run_in_a_pid_namespace(words):
    assert unshared("--pid", "--fork", "--kill-child", *COMMAND, *words)
