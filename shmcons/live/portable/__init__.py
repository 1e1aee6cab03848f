"""Workers that are fresh interpreters: the kind that runs on Linux, macOS and Windows.

process.py    starts and ends the launcher, from the caller
launcher.py   the launcher's loop
pool.py       gives out the attempts, and collects their traces and notes
child.py      one worker as the launcher sees it; psutil delivers its faults
worker.py     a worker's loop
family.py     makes sure that no worker outlives the launcher
"""
