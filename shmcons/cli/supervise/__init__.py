"""Runs a command under a term, for `shmcons lock` and `shmcons once`.

    supervisor            the process that the user started. It holds the term, beats, and takes signals.
    ├── reaper            adopts the command's orphans, and holds the term for them if the supervisor goes
    │   └── parent        keeps the command's job control as it would be with no helpers (`launch`)
    │       └── command
    └── group_probe       tells a signal to the whole process group from one to the supervisor alone

`options` has the arguments, `nesting` the test for a command that waits for itself, and `processes` the calls
to Linux.

The supervisor, the reaper and the command share the term's kernel locks, so no one death frees the lease.
Only the supervisor unlocks them, when the command has exited by itself or all its processes have gone.
"""
