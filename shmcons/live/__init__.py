"""Runs an algorithm on real processes, with real faults.

A caller starts a *launcher*, a small process that owns the shared memory and the *workers*. Each worker makes
one *attempt*: it holds one seat in one run. There are two kinds of worker, and all else is one code.

In the caller:
    job.py              what the launcher is asked, and what it answers
    serialisation.py    how a user's class gets there
    resources.py        the CPUs, memory and processes that a run may take
    launcher_client.py  starts a launcher, and talks to it
    interpreter.py      starts a fresh Python with a pipe to it
In the launcher:
    launcher.py         answers one request
    supervisor.py       one run: the start, the faults, and what became of each attempt
    stalemate.py        tells when nobody can get on
    pool.py             the interface to a kind of worker
    block.py            makes and attaches the shared memory
    scoreboard.py       the memory through which workers report
In a worker:
    worker.py           one attempt
    tracer.py           counts and traces each step, yields, and meets the fault
    driver.py           waits, events and read-modify-writes (atomics.pyx)
The kinds:
    portable/           fresh interpreters, on any system
    forked/             forks of the launcher, on Linux; they use lifetime.py and memory_file.py
"""
