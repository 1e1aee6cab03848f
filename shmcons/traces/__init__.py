"""What happened in a run, real or simulated: its steps, its safety, its contention and its replay file.

In the order to read it:
    attempts.py    what a driver is given, and what it gives back
    safety.py      the verdict; surprises.py adds likely causes to a violation
    contention.py  hot spots and contention cost; dense.py is its quick form, and bounds.py the paper's
    timeline.py    which stage each process was in
    replay.py      a step as data, and the file that holds a run's steps
    steps.py, traced.py   make such steps from a driver's events, and from a trace with its kept_words.py
    transcript.py  a run's steps, with the names to show them by
"""
