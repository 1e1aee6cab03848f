"""Knows a running process by what it is: each frame's place in its code, and all that it can still use.

Two processes with equal *pictures* do the same from then on, whatever replies they get. Where that cannot be
made sure of, there is no picture, and the search knows the process by its history.
"""
