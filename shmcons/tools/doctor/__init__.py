"""`doctor`: tries this machine's memory ordering and limits.

run.py gathers the findings and view.py shows them. litmus.py has the memory tests, pair.py the two processes
that run them, and linux_only.py the trial of handles.
"""
