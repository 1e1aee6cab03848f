"""Attacks that see no values. Each is a gate, which holds processes at some registers while others run.

In the order to read it:
    gate.py     the class that an attack extends
    public.py   what a scheduler can remember without seeing values
    runner.py   runs gates in front of a plain schedule; gated.py makes that a scheduler
    plain.py    the gates that fit any algorithm
    clocks.py, freeze.py, balance.py   those against aumann-bender
    echo.py     the one against gossip
    tournament.py   those against tournament
"""
