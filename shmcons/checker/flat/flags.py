"""What the compiled search is told about a position, a move and a state."""

NOTHING = -1
"""In place of a cell, of news or of a state."""
FINE, FINE_WITH_THESE_WORDS, WRONG = 1, 2, 3
"""What the guide may say of a state. FINE also covers the states that differ from it only in memory."""

# A position.
ENDED = 1 << 0  # it has returned or been killed, and has no store left to land
CUT = 1 << 1  # it has stopped at a bound of its own
FULL = 1 << 2  # it waits at the search's bound on a store buffer
FAILS = 1 << 3  # it raises
TOO_FAR = 1 << 4  # it has reached the cap on steps
CAN_STEP = 1 << 5
CAN_DRAIN = 1 << 6

UNKNOWN = CUT | FAILS | TOO_FAR
"""We do not know how a run goes on from here, so it may well end."""

# A move.
STEPS = 1 << 0
DRAINS = 1 << 1
UNOWED = 1 << 2  # a fault, or a process that stops for good: no scheduler has to make it happen
RETURNS = 1 << 3  # from an operation, or from a lap
ENTERS = 1 << 4
CALLS = 1 << 5

PROGRESS = RETURNS | ENTERS
