"""What the cell's steps return."""

# Of beginning a write.
STALE = 0
ENTERED = 1
INHERITED = 2

# Of a turn of the race, other than a winning seat.
UNDECIDED = -1
OVERTAKEN = -2
