"""Aumann and Bender's low-contention consensus, one file per figure of the paper.

In the order to read it:
    protocol.py     the stages in their order
    procedure.py    the loop that the first four share
    clock.py        their phase clock; aimed_clock.py and folded_clock.py are its variants
    weak_coins.py   the coins, on the wiring of butterfly.py; transfer.py copies them
    convergence.py  votes that become unanimous
    counting.py     adds them up, in the registers of write_once.py
    exit_stage.py   decides on a clear majority; alternate.py is the way on without one
    tuning.py       the constants, each with its argument
"""
