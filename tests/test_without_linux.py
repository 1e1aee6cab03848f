"""What macOS and Windows get: an unbuilt package, on a Python that lacks all that is Linux's."""

import os
import subprocess
import sys

from support import ROOT, copy_unbuilt

DISGUISE = """
import mmap, os, select, signal, sys

for module in "fcntl", "grp", "pwd", "resource", "termios", "shmcons.blocks", "shmcons.handles":
    sys.modules[module] = None

def hide(module, *prefixes):
    for name in dir(module):
        if name.startswith(prefixes):
            delattr(module, name)

hide(os, "fork", "sched_", "getuid", "geteuid", "getegid", "getpgid", "memfd", "posix_fall")
hide(os, "pread", "pwrite", "waitid", "fchmod", "statvfs", "fstatvfs", "O_TMPFILE", "O_NOFOLLOW")
hide(mmap, "MAP_", "PROT_", "MADV_")
hide(signal, "SIGALRM", "SIGKILL", "SIGSTOP", "SIGUSR", "SIGPIPE", "setitimer", "alarm", "pthread_")
apple = os.uname_result(("Darwin", "laptop", "24", "24", "arm64"))
os.uname = lambda: apple

import shmcons.linux
shmcons.linux.IS_LINUX = False
"""


def test_simulating_and_checking_work_and_the_rest_refuses(tmp_path):
    copy_unbuilt(tmp_path)
    (tmp_path / "sitecustomize.py").write_text(DISGUISE)
    done = subprocess.run(
        [sys.executable, ROOT / "scripts/ports/portable.py", "--without-linux"],
        env={**os.environ, "PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "refuse in one line" in done.stdout
