"""Run a command under a term, for `lock` and `once`: the command lives no longer than the term."""

import argparse
import ctypes
import os
import signal
import subprocess
from contextlib import suppress

from shmcons.cli.status import INCOMPLETE, complain
from shmcons.errors import LeaseLost
from shmcons.handles.cell import waiting
from shmcons.handles.lease.contender import Contender
from shmcons.handles.lease.term import Tenure
from shmcons.live.lifetime import die_with

NOT_RUNNABLE, NOT_FOUND, SIGNALLED = 126, 127, 128  # as in a shell

_PASSED_ON = {
    *(signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM),
    *(signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM, signal.SIGWINCH),
}
_SI_KERNEL = 0x80
_PR_SET_CHILD_SUBREAPER = 36
_LOOK_EVERY, _GRACE = 0.25, 2.0  # seconds


def add_arguments(parser: argparse.ArgumentParser, frozen_after: float | None) -> None:
    add = parser.add_argument
    add("name", metavar="NAME", help="any text that the callers share")
    patience = parser.add_mutually_exclusive_group().add_argument
    patience("-n", "--nonblock", dest="timeout", action="store_const", const=0.0, help="try only once")
    patience("-w", "--timeout", type=float, metavar="S", help="give up after waiting S seconds")
    add("-E", "--conflict-exit-code", type=_status, metavar="N", help="give up silently, with this status")
    add(
        "--frozen-after",
        type=_seconds_or_never,
        default=frozen_after,
        metavar="S",
        help=f"yield once stopped for S seconds, or 'never' (default: {frozen_after or 'never'})",
    )
    # This form leaves the command's own options and dashes alone.
    add("command", nargs=argparse.PARSER, metavar="-- COMMAND", help="it gets the token in SHMCONS_TOKEN")


def give_up(contender: Contender, options: argparse.Namespace) -> int:
    if options.conflict_exit_code is not None:
        return int(options.conflict_exit_code)
    return complain(contender.timed_out(waiting.limit(options.timeout)), INCOMPLETE)


def supervise(command: list[str], tenure: Tenure) -> int:
    """The command's status, as a shell gives it. If the term is lost first, ends the command and raises."""
    command = command[1:] if command[0] == "--" else command
    awaited, parent = {*_PASSED_ON, signal.SIGCHLD}, os.getpid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if it was ignored, there would be no status to collect
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))  # so that we can find its orphans
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, awaited)

    def prepare() -> None:
        die_with(parent)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    try:
        environment = {**os.environ, "SHMCONS_TOKEN": str(tenure.token)}
        try:
            child = subprocess.Popen(command, env=environment, close_fds=False, preexec_fn=prepare)
        except OSError as error:
            status = NOT_FOUND if isinstance(error, FileNotFoundError) or not command[0] else NOT_RUNNABLE
            return complain(f"cannot run {command[0]}: {error.strerror}", status)
        try:
            return _watch(child, tenure, awaited)
        except BaseException:
            _end_descendants()
            raise
    finally:
        while signal.sigtimedwait(awaited, 0):  # too late for the command, and they must not hide its status
            pass
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _watch(child: "subprocess.Popen[bytes]", tenure: Tenure, awaited: set[signal.Signals]) -> int:
    while True:
        if (loss := tenure.loss()) is not None:
            raise LeaseLost(f"ended the command, because the term with token {tenure.token} is over: {loss}")
        pid, status = os.waitpid(-1, os.WNOHANG | os.WUNTRACED | os.WCONTINUED)
        if pid == 0:
            got = signal.sigtimedwait(awaited, _LOOK_EVERY)
            if got and got.si_signo in _PASSED_ON and not _reached_the_command(got, child.pid):
                os.kill(child.pid, got.si_signo)
        elif pid != child.pid:
            continue  # an orphan of the command's
        elif os.WIFEXITED(status) or os.WIFSIGNALED(status):
            child.returncode = code = os.waitstatus_to_exitcode(status)
            return code if code >= 0 else SIGNALLED - code
        elif tenure.pulse is not None:  # we beat for the command, so only while it runs
            (tenure.pulse.stop if os.WIFSTOPPED(status) else tenure.pulse.start)()


def _reached_the_command(got: signal.struct_siginfo, pid: int) -> bool:
    """A terminal signals its whole foreground group, except that a hang-up goes to the session's leader."""
    hang_up = got.si_signo == signal.SIGHUP and os.getsid(0) == os.getpid()
    return got.si_code == _SI_KERNEL and not hang_up and os.getpgid(pid) == os.getpgrp()


def _end_descendants() -> None:
    import psutil  # only a loss pays for it

    for signals in (signal.SIGTERM, signal.SIGCONT), (signal.SIGKILL,), (signal.SIGKILL,):
        descendants = psutil.Process().children(recursive=True)
        for each in signals:
            for process in descendants:
                with suppress(psutil.Error):
                    process.send_signal(each)
        psutil.wait_procs(descendants, _GRACE)


def _seconds_or_never(text: str) -> float | None:
    try:
        return None if text.strip().lower() in ("never", "none") else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"give a number of seconds or 'never', not {text!r}") from None


def _status(text: str) -> int:
    if not text.strip().isdecimal() or int(text) > 255:
        raise argparse.ArgumentTypeError(f"an exit status is from 0 to 255, not {text!r}")
    return int(text)
