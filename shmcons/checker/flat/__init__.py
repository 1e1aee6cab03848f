"""The compiled part of the search, which knows states only as rows of integers.

flags.py        what it is told about a position and a move
ints.py         a growing array
interning.py    the visited set, and memories that share what they have in common
states.py       breadth-first search
components.py   strongly connected components, for runs that never end
"""
