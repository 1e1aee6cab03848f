import gc
import re
import runpy
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from shmcons.linux import IS_LINUX

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


# Off Linux, these folders are left out, and so is any file that names something which only Linux has.
LINUX_FOLDERS = {"blocks", "docs", "handles", "install", "scripts"}
NEEDS_LINUX = re.compile(
    r"shmcons\.(blocks|handles|live\.lifetime|tools\.timeliness|tools\.stress\.)"
    r"|\b(Agreement|Cell|Consensus|Lease|Monitor)\b"
    r'|"timeliness"|timeliness_support|/dev/full|/proc/|RLIMIT_AS'
)


def pytest_ignore_collect(collection_path):
    if IS_LINUX or collection_path.suffix != ".py":
        return None
    is_left_out = collection_path.parent.name in LINUX_FOLDERS
    return is_left_out or bool(NEEDS_LINUX.search(collection_path.read_text("utf-8"))) or None


def pytest_sessionstart():
    # `nohup` and `&` ignore these, and the commands that tests send them to would inherit that.
    for number in signal.SIGINT, signal.SIGHUP, signal.SIGQUIT:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL)
    stale = runpy.run_path(str(Path(__file__).parent.parent / "scripts/stale.py"))["outdated"](False)
    if stale:
        pytest.exit(f"the compiled {stale[0].stem} is older than its source; scripts/test rebuilds it", 2)


def pytest_collection_finish():
    gc.freeze()  # or each full collection walks every test and library, and each forked child copies them


@pytest.fixture(
    scope="module",
    params=[pytest.param(False, id="forked")] * IS_LINUX
    + [pytest.param(True, id="portable", marks=pytest.mark.slow)],
)
def portable(request):
    """Each kind of real worker in turn."""
    return request.param


@pytest.fixture(scope="module")
def warm_run(portable):
    """Like shmcons.run, for each kind of worker, but on one launcher whose workers stay warm."""
    from shmcons.live.launcher_client import LauncherClient
    from shmcons.protocols.binary.registry import DEFAULT
    from shmcons.runs.report import vouch_for
    from shmcons.runs.run import plan_run

    def run(inputs="half", *, procs=None, seed=None, protocol=DEFAULT, **options):
        plan = plan_run(inputs, procs=procs, seed=seed, protocol=protocol, portable=portable, **options)
        return vouch_for(plan.report(plan.carry_out(launcher)))

    with LauncherClient(portable) as launcher:
        yield run
