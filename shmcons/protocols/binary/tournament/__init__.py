"""Tournament: a fast path in front of gossip, which pays only for the callers that came.

In the order to read it:
    protocol.py  a call from start to end, and why it is safe
    matches.py   the tree of one-shot Peterson locks, which leaves at most one champion
    notices.py   the handshake between the champion's value and those who give up waiting
    words.py     what the registers hold
    tuning.py    the patience and the size of a group, each with its argument
"""
