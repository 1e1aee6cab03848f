"""Test harnesses for `shmcons check`: small algorithms whose processes call the production classes.

catalogue.py        the table of all checks; checks.py is one row of it, and common.py has what they share
binary.py           the rows for consensus on a bit, whose harnesses are in a file for each protocol
reduction.py        agreement on bytes, over binary instances
cell.py             a Cell, with its processes in cell_programs.py
monitor.py          a Monitor's links and broadcast
"""

HOLDS_ALGORITHMS = True  # so its lines are shown as an algorithm's (algorithms/places.py)
