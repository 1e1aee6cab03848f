"""Gossip: rounds of a conciliator and an adopt-commit object, each spread over about n registers.

In the order to read it:
    protocol.py     the rounds
    rumours.py      the conciliator
    quorum_tree.py  the adopt-commit object; leaf.py is its leaf for more than two values
    bit_by_bit.py   the fallback for more than two values
    addresses.py    where a round's registers lie
    tuning.py       the constants
"""
