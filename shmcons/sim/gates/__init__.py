"""Attacks that see no values. Each is a gate, which holds processes at some registers while others run.

`public` is what a scheduler can remember, `gate` is the class that an attack extends, and `keeper` runs the
gates in front of a plain schedule. Every other module is an attack.
"""
