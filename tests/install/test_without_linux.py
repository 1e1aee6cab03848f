"""What macOS and Windows get, on a Python that lacks all that only Linux has."""

import os
import platform
import runpy
import shutil
import subprocess
import sys

import pytest
from support import ROOT, needs_gil, needs_linux

pytestmark = [pytest.mark.slow, needs_linux]

# Every process that the test starts imports this first. psutil is itself portable, so it keeps /proc.
DISGUISE = """
import mmap, os, select, signal, sys

def hide(module, *prefixes):
    for name in dir(module):
        if name.startswith(prefixes):
            delattr(module, name)

hide(os, "fork", "sched_", "memfd", "pidfd", "eventfd", "pipe2", "posix_fall", "pread", "pwrite", "waitid")
hide(os, "O_TMPFILE")
hide(mmap, "MADV_", "MAP_POPULATE")
hide(select, "epoll")
hide(signal, "sigwait", "sigtimedwait", "SIGUSR", "SIGRT")

def forbid(event, arguments):
    if event == "open" and str(arguments[0]).startswith(("/proc/", "/sys/", "/dev/shm/")):
        if not sys._getframe(1).f_globals["__name__"].startswith("psutil"):
            raise RuntimeError(f"only Linux has {arguments[0]}")

sys.addaudithook(forbid)

import shmcons.linux
shmcons.linux.IS_LINUX = False
"""
NO_PINNING = """
import importlib.machinery

class WithoutAffinity(importlib.machinery.SourceFileLoader):
    @staticmethod
    def find_spec(name, path, target=None):
        if name == "psutil":
            spec = importlib.machinery.PathFinder.find_spec(name, path)
            spec.loader = WithoutAffinity(name, spec.origin)
            return spec

    def exec_module(self, module):
        super().exec_module(module)
        del module.Process.cpu_affinity

sys.meta_path.insert(0, WithoutAffinity)
"""


def install(folder, disguise, *ignored):
    """A copy of the package without the modules that need Linux. Gives a way to run a script on it."""
    shutil.copytree(ROOT / "shmcons", folder / "shmcons", ignore=shutil.ignore_patterns(*ignored))
    for package in runpy.run_path(ROOT / "setup.py")["NEED_LINUX"]:
        shutil.rmtree(folder / package)
    for module in "lifetime", "memory_file":
        (folder / f"shmcons/live/{module}.py").unlink()
    (folder / "shmcons/handles").mkdir()
    shutil.copy(ROOT / "shmcons/handles/unpatched.py", folder / "shmcons/handles")  # it runs anywhere
    (folder / "sitecustomize.py").write_text(disguise)

    def python(*arguments):
        environment = {**os.environ, "PYTHONPATH": str(folder)}
        done = subprocess.run(
            [sys.executable, *arguments], env=environment, cwd=folder, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return python


@pytest.fixture(scope="module")
def like_macos(tmp_path_factory):
    return install(tmp_path_factory.mktemp("macos"), DISGUISE + NO_PINNING)


def test_simulating_and_checking_work_and_the_handles_refuse(like_macos):
    assert "refuse in one line" in like_macos(ROOT / "scripts/ports/portable.py", "--without-linux")


def test_real_runs_work(like_macos):
    said = like_macos(ROOT / "scripts/ports/real_runs.py", "--quick")
    assert "--cpus is refused by name" in said and "Real runs work" in said


@needs_gil
@pytest.mark.skipif(platform.machine() != "x86_64", reason="interpreted, sharing memory needs x86-64")
def test_all_works_with_nothing_compiled_as_on_windows(tmp_path):
    program = """if True:
        import shmcons
        from shmcons import examples
        class Add(shmcons.Algorithm):
            atomics = True
            def __init__(self, procs, layout): layout.add("SUM", 1)
            def process(self, port, seat): return max(port.fetch_add(0, 1) for _ in range(20_000))
        report = shmcons.run(procs=3, protocol="gossip", stop=1, restart=1, resume=True)
        print(report.engine, report.portable, len(set(report.decisions)))
        print(max(shmcons.run(protocol=Add, procs=2, yield_every=0, trace=False).results))
        print(shmcons.check(examples.PetersonWithoutFence).verdict, shmcons.simulate([1, 1]).value)
    """
    said = install(tmp_path, DISGUISE, "*.so")("-c", program)
    assert said.splitlines() == ["interpreted True 1", "39999", "violated 1"]
