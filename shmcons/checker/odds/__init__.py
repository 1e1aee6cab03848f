"""Computes the exact probability of an event, under the worst and the best scheduler.

chances.py       the algorithm as a game; registers.py has its memories
adversaries.py   the game as a Markov decision process, for each adversary
solver.py        its optimal values, with a bound on their error; exact.py solves in fractions
"""
