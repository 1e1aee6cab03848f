"""What becomes of a job under `shmcons lock`. A test that takes `tool` holds flock(1) to the same."""

import ctypes
import os
import pty
import shlex
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack

import psutil
import pytest
from handles.agreement_support import Child, file_of, fresh_name
from handles.cell_support import has_ended, is_free
from support import COMMAND, eventually

from shmcons import Lease

pytestmark = pytest.mark.slow

name = pytest.fixture(fresh_name)

# The job says who it is, and runs until its input closes, whatever becomes of the shell around it.
JOB = "sh -c 'echo $PPID $$; exec cat'; echo more"
HIDING_JOB = (
    f"setsid {sys.executable} -SEc 'import os; os.closerange(3, 999); "
    "print(os.getppid(), os.getpid(), flush=True); os.read(0, 1)'; echo more"
)


class Tool:
    def __init__(self, program, name, cleanup):
        self.program, self.name, self.cleanup = program, name, cleanup

    def line(self, *words, flags=()):
        return [*self.program, *flags, self.name, *words]

    def run(self, *words, flags=(), **options):
        line = self.line(*words, flags=flags)
        return subprocess.run(line, capture_output=True, text=True, start_new_session=True, **options)

    def start(self, script, *flags, before=()):
        """The wrapper, which leads a session of its own, and the pids in the script's first line."""
        line, pipes = [*before, *self.line("sh", "-c", script, flags=flags)], subprocess.PIPE
        wrapper = subprocess.Popen(line, stdin=pipes, stdout=pipes, text=True, start_new_session=True)
        self.cleanup.enter_context(wrapper)
        self.cleanup.callback(wrapper.kill)
        return wrapper, [*map(int, wrapper.stdout.readline().split())]

    def is_free(self, within=0):
        if self.program == ["flock"]:
            return self.run("true", flags=["-w", str(within)]).returncode == 0
        return is_free(self.name, within)


@pytest.fixture
def ours(name):
    with ExitStack() as cleanup:
        yield Tool([*COMMAND, "lock"], name, cleanup)


@pytest.fixture(params=["flock", "shmcons"])
def tool(request, ours, tmp_path):
    if request.param == "shmcons":
        return ours
    if not shutil.which("flock"):
        pytest.skip("util-linux's flock is not installed")
    return Tool(["flock"], str(tmp_path / "lock"), ours.cleanup)


def assert_held_until_the_job_ends(tool, wrapper, job):
    assert not tool.is_free(within=0.1) and not has_ended(job)
    wrapper.stdin.close()
    assert tool.is_free(within=30)


def reaper_of(wrapper):
    (reaper,) = [each for each in psutil.Process(wrapper.pid).children() if each.name() == "lease reaper"]
    return reaper


@pytest.mark.parametrize(
    ("victim", "number"),
    [("wrapper", signal.SIGTERM), ("wrapper", signal.SIGHUP), ("wrapper", signal.SIGKILL), ("shell", 9)],
)
def test_a_job_that_outlives_a_signal_keeps_the_next_out(tool, victim, number):
    wrapper, (shell, job) = tool.start(JOB)
    os.kill(wrapper.pid if victim == "wrapper" else shell, number)
    assert wrapper.wait() in (-number, 128 + number)
    assert_held_until_the_job_ends(tool, wrapper, job)


def test_so_does_one_whose_signal_shows_only_in_an_exit_status(tool):
    wrapper, (inner_shell, job) = tool.start(f"exec 2>&-; sh -c {shlex.quote(JOB)}; exit $?")
    os.kill(inner_shell, signal.SIGTERM)
    assert wrapper.wait() == 128 + signal.SIGTERM
    assert_held_until_the_job_ends(tool, wrapper, job)


@pytest.mark.skipif(os.geteuid() != 0 or not shutil.which("setpriv"), reason="it needs root, and setpriv")
def test_so_does_one_that_has_changed_its_user(tool):
    wrapper, (_, job) = tool.start(f"exec setpriv --reuid 65534 sh -c {shlex.quote(JOB)}")
    wrapper.kill()
    wrapper.wait()
    assert_held_until_the_job_ends(tool, wrapper, job)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_the_whole_group_arrives_once(tool, number):
    source = f"""if True:
        from signal import *
        pthread_sigmask(SIG_BLOCK, [{number}])
        print(flush=True)
        sigwaitinfo([{number}])
        print("twice" if sigtimedwait([{number}], 0.3) else "once")
    """
    wrapper, _ = tool.start(f"exec {sys.executable} -SEc {shlex.quote(source)}")
    os.killpg(wrapper.pid, number)
    assert wrapper.stdout.read() == "once\n"


def test_ctrl_c_stops_the_script_around_it(tool):
    script = f"{shlex.join(tool.line('sh', '-c', 'echo ready; exec cat'))}; exit 5"
    pid, terminal = pty.fork()
    if pid == 0:
        os.execvp("bash", ["bash", "-c", script])
    screen = b""
    while b"ready" not in screen:
        screen += os.read(terminal, 100)
    os.write(terminal, b"\3")
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == -signal.SIGINT
    os.close(terminal)


@pytest.mark.parametrize("locale", [{}, {"LC_CTYPE": "C"}], ids=str)
def test_the_command_inherits_what_it_would_bare_and_needs_no_first_line(tool, tmp_path, locale):
    def prepare():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])

    script = tmp_path / "job"
    script.write_text("env | grep -v ^SHMCONS_ | sort; umask; exec grep '^Sig[BI]' /proc/self/status\n")
    script.chmod(0o700)
    options = {"env": {"PATH": os.environ["PATH"], **locale}, "preexec_fn": prepare, "umask": 0o27}
    bare = subprocess.check_output(["env", script], text=True, **options)
    assert tool.run(script, **options).stdout == bare


def test_the_flags_of_flock(tool):
    done = tool.run("-c", "echo a | tr a b; exit 4", flags=["-x", "--wait", "30"])
    assert (done.returncode, done.stdout) == (4, "b\n")
    tool.start(JOB)
    for flags in ["--nb"], ["--wait", "0.01"]:
        assert tool.run("true", flags=[*flags, "-E", "9"]).returncode == 9


def test_a_stop_and_a_continue_make_up_no_signal(tool):
    wrapper, _ = tool.start("trap 'echo heard' HUP INT QUIT TERM USR1 USR2 ALRM; echo; cat")
    wrapper.send_signal(signal.SIGSTOP)
    time.sleep(0.3)
    wrapper.send_signal(signal.SIGCONT)
    assert not tool.is_free(within=0.1)
    assert wrapper.communicate() == ("", None) and wrapper.returncode == 0


@pytest.mark.parametrize("victim", ["wrapper", "group", "reaper"])
def test_a_job_that_closes_its_descriptors_and_leaves_the_session_still_counts(ours, victim):
    wrapper, (shell, job) = ours.start(HIDING_JOB)
    if victim == "group":
        os.killpg(wrapper.pid, signal.SIGKILL)
    else:
        (wrapper if victim == "wrapper" else reaper_of(wrapper)).kill()
    eventually(lambda: has_ended(shell))
    assert_held_until_the_job_ends(ours, wrapper, job)


@pytest.mark.parametrize("reaper_too", [False, True])
def test_a_running_orphan_is_not_taken_for_frozen(ours, reaper_too):
    wrapper, (_, job) = ours.start(JOB, "--frozen-after", "0.4")
    for each in [reaper_of(wrapper)] * reaper_too + [wrapper]:
        each.kill()
    assert not ours.is_free(within=0.7)
    assert_held_until_the_job_ends(ours, wrapper, job)


def test_a_frozen_orphan_is_taken_over_and_ended(ours):
    wrapper, (shell, job) = ours.start(JOB, "--frozen-after", "0.1")
    wrapper.kill()
    eventually(lambda: has_ended(shell))
    os.kill(job, signal.SIGSTOP)
    assert ours.is_free(within=30)
    eventually(lambda: has_ended(job))


def test_a_job_that_is_frozen_along_with_its_reaper_is_taken_over(ours):
    wrapper, _ = ours.start(JOB, "--frozen-after", "0.1")
    for each in psutil.Process(wrapper.pid).children(recursive=True):
        each.suspend()
    assert ours.is_free(within=30) and wrapper.wait() == 3


@pytest.mark.parametrize("verb", ["lock", "once"])
def test_a_command_that_exits_by_itself_may_leave_a_daemon(ours, verb):
    ours.program[-1] = verb
    ending = "wait" if verb == "once" else "exit"
    wrapper, (daemon,) = ours.start(f"trap 'exit 0' USR1; exec 3<&0; cat <&3 & echo $!; {ending}")
    if verb == "once":  # whose success counts, even after a signal
        wrapper.send_signal(signal.SIGUSR1)
    assert wrapper.wait() == 0
    assert ours.run("true", flags=["-n"]).returncode == 0
    time.sleep(0.3)
    assert not has_ended(daemon)


@pytest.mark.parametrize("reaper_dies", [False, True])
def test_a_loss_spares_a_child_from_before_the_exec(ours, tmp_path, reaper_dies):
    file = tmp_path / "pid"
    before = ["sh", "-c", 'exec 3<&0; cat <&3 & echo $! > "$0"; exec "$@"', file]
    wrapper, _ = ours.start(JOB, before=before)
    if reaper_dies:
        reaper_of(wrapper).kill()
    Lease(ours.name).remove()
    assert wrapper.wait() in (3, 128 + signal.SIGKILL)
    assert not has_ended(file.read_text())


def test_each_command_gets_a_slot_of_its_own(ours):
    jobs = [ours.start("echo $SHMCONS_SLOT; cat", "--slots", "2") for _ in range(2)]
    assert [slot for _, slot in jobs] == [[0], [1]]
    refused = ours.run("true", flags=["-n", "--slots", "2"])
    assert refused.returncode == 3 and all(str(wrapper.pid) in refused.stderr for wrapper, _ in jobs)
    jobs[1][0].communicate()
    assert ours.run("-c", "echo $SHMCONS_SLOT", flags=["-n", "--slots", "2"]).stdout == "1\n"


def test_an_ignored_signal_is_not_passed_on_and_does_not_keep_the_lease(tool):
    source = "import os, signal; signal.signal(1, lambda *_: os._exit(7)); print(flush=True); input()"
    script = f"sleep 600 >&- & echo $!; exec {sys.executable} -SEc {shlex.quote(source)}"
    wrapper, (daemon,) = tool.start(script, before=["sh", "-c", "trap '' HUP; exec \"$@\"", "sh"])
    tool.cleanup.callback(os.kill, daemon, signal.SIGKILL)
    wrapper.stdout.readline()
    wrapper.send_signal(signal.SIGHUP)
    time.sleep(0.2)
    assert wrapper.communicate("\n") == ("", None) and wrapper.returncode == 0
    assert tool.is_free() or tool.program == ["flock"]  # whose daemons keep its lock


@pytest.mark.parametrize(("prefix", "stops"), [("timeout 600", True), ("", False)], ids=["own", "orphaned"])
def test_ctrl_z_stops_a_commands_own_group_and_no_orphaned_one(tool, prefix, stops):
    wrapper, (job,) = tool.start(f"exec {prefix} sh -c 'echo $$; exec cat'")
    os.killpg(group := os.getpgid(job), signal.SIGTSTP)
    if stops:
        eventually(lambda: psutil.Process(job).status() == psutil.STATUS_STOPPED)
        os.killpg(group, signal.SIGCONT)
    assert wrapper.communicate("still running") == ("still running", None)


def test_a_wait_says_that_the_command_is_stopped_and_does_not_take_over(ours):
    wrapper, (job,) = ours.start("echo $$; exec cat")
    os.kill(job, signal.SIGSTOP)
    eventually(lambda: "is stopped" in ours.run("true", flags=["-n"]).stderr)
    os.kill(job, signal.SIGCONT)
    assert wrapper.communicate() == ("", None) and wrapper.returncode == 0


def test_a_command_that_a_debugger_has_stopped_counts_as_frozen(ours):
    _, (job,) = ours.start("echo $$; exec cat", "--frozen-after", "0.1")

    def attach():
        if ctypes.CDLL(None).ptrace(16, job, None, None) == 0:  # PTRACE_ATTACH
            return ours.is_free(within=30)
        return None

    if (is_free := Child(attach).result()) is None:
        pytest.skip("this user may not trace that process")
    assert is_free


@pytest.mark.parametrize(("verb", "flags"), [("lock", []), ("once", []), ("lock", ["--slots", "2"])])
def test_a_command_that_asks_for_its_own_name_is_told(ours, verb, flags):
    ours.program[-1] = verb
    if flags:
        ours.start("echo; cat", *flags)
    done = ours.run("--", *ours.line("echo", "ran", flags=flags), flags=flags, timeout=30)
    assert (done.returncode, done.stdout) == (3, "") and "runs within" in done.stderr


def test_the_last_orphan_takes_the_block_with_it(ours):
    wrapper, _ = ours.start(JOB)
    wrapper.kill()
    wrapper.wait()
    wrapper.stdin.close()
    eventually(lambda: not file_of(ours.name).exists())
