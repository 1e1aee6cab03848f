"""Workers that are forks of the launcher: the tuned kind, which needs Linux.

process.py    starts and ends the launcher, from the caller
launcher.py   the launcher's loop
pool.py       forks the workers, signals them, and waits for their news
worker.py     a warm worker, which runs Python and serves run after run
light.py      a light worker, which runs a compiled protocol once
"""
