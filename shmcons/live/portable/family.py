"""Kills all the launcher's workers when it ends, however it ends. A stopped worker could not see to that."""

import os
import subprocess
import sys

if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    class Family:
        """A job object that holds this process, and so its children. Ours is the only handle to it."""

        id = 0

        def __init__(self) -> None:
            kernel = ctypes.WinDLL("kernel32", use_last_error=True)
            kernel.CreateJobObjectW.restype = kernel.GetCurrentProcess.restype = wintypes.HANDLE
            job = wintypes.HANDLE(kernel.CreateJobObjectW(None, None))
            limits = (wintypes.DWORD * 36)()  # JOBOBJECT_EXTENDED_LIMIT_INFORMATION, on 64 bits
            limits[4] = 0x2000  # LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
            extended_limit_information = 9
            if not (
                job
                and kernel.SetInformationJobObject(
                    job, extended_limit_information, limits, ctypes.sizeof(limits)
                )
                and kernel.AssignProcessToJobObject(job, wintypes.HANDLE(kernel.GetCurrentProcess()))
            ):
                raise ctypes.WinError(ctypes.get_last_error())

        def end(self) -> None:
            """The handle closes as this process ends."""

    def join(family: int) -> None:
        """A child is born in its parent's job."""

else:

    class Family:
        """A process group, led by a shell that kills it at the end of a pipe which only we hold.

        The launcher and its resource tracker are outside it. Make it before any thread.
        """

        def __init__(self) -> None:
            # A group with a stopped member gets SIGHUP when it is orphaned.
            script = "trap '' HUP INT TERM; read _; kill -s KILL 0"
            self._reaper = subprocess.Popen(
                ["/bin/sh", "-c", script], stdin=subprocess.PIPE, preexec_fn=os.setpgrp
            )
            self.id = self._reaper.pid

        def end(self) -> None:
            self._reaper.communicate()

    def join(family: int) -> None:
        """Raises OSError if the family has ended."""
        os.setpgid(0, family)
