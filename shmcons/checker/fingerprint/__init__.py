"""Identifies a running process by its fingerprint: each frame's place in its code, and all that it can use.

Two processes with equal fingerprints do the same from then on, whatever replies they get, so the search may
merge them. Where that cannot be made sure of, there is no fingerprint, and the search knows the process by
its history of replies.

    process.py      takes a fingerprint
    objects.py      the whole state of one object, for the kinds that we know
    shared.py       the objects that exist before a process starts, which a fingerprint only names
    members.py      the named parts of an object
    mentions.py     the names that a function's code mentions
    libraries.py    which code is a library's, and so is not followed
    bytecode.py     stack depths and live variables
    equivalence.py  instructions that have the same future
    frames.py       reads frames, and the tables of sets, from the interpreter's memory
    self_test.py    tries that reader on known frames before it is trusted
"""
