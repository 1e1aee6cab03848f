"""Run a command under a term, for `lock` and `once`.

    front                 the process that the user started. It holds the term, beats, and takes signals.
    ├── keeper            adopts the command's orphans, and holds the term for them if the front goes
    │   └── command
    └── witness           tells a signal to the whole group from one to the front alone

The front, the keeper and the command share the term's kernel locks, so no one death frees the lease. Only the
front unlocks them, when the command has exited by itself or all its processes have gone.
"""
