"""Refuses a process that has state outside its port, or that reads a clock or a random generator.

A search replays each process alone, so it would never see two of them meet anywhere but in the registers.

    guard.py      runs a replay under all of the checks below, and words the refusal
    snapshot.py   notices a change to a shared object, and undoes it
    caches.py     the changes that are allowed: caching an immutable result
    outside.py    the library calls that are not allowed
    stand_ins.py  makes those calls visible to the guard, and `time.sleep` take no time
"""
