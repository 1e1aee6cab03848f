"""The bit flags that describe a process's position and a move to the compiled search."""

NOTHING = -1
"""In place of a cell, of a ghost update or of a state."""
FINE, FINE_WITH_THESE_WORDS, WRONG = 1, 2, 3
"""What a judge may say of a state. FINE also covers the states that differ from it only in memory."""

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
RESPONDS = 1 << 3  # an operation returns
ENTERS = 1 << 4
CALLS = 1 << 5
LAPS = 1 << 6
MARKS_PROGRESS = 1 << 7
PASSES_A_STOP = 1 << 8  # it goes on from a place where it may stop for good

RETURNS = RESPONDS | LAPS
PROGRESS = RETURNS | ENTERS | MARKS_PROGRESS
