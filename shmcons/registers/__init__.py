"""Registers, which are the words of shared memory, and the port through which a process reaches them.

port.py      loads, stores and fences; port.pyx, port.pxd and machine.h are its compiled form
layout.py    named regions, and the address of each register
payload.py   bytes stored in registers
damage.py    the error for a word that nobody can have stored
updates.py   the meaning of each read-modify-write, for algorithms that are studied with them
entries.py   the format of a trace's entries
"""
