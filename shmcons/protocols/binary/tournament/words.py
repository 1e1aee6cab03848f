"""The words of a match and of a notice, and what they hold. A value says what it is, wherever it lies."""

FINAL = 1  # the last match
FLAG, TURN, RESULT = 0, 2, 3  # in a match; there is a flag for each side
FIRST, CONTESTED, CLEAR = 0, 1, 2  # in a notice; there is a CLEAR for each side of the final

SET = 1  # a flag or a mark
WAITS = 2  # a turn holds WAITS + the side that stored it last
VALUE = 4  # a value v is held as VALUE + v

# What becomes of a caller at a match, other than that it finds VALUE + v there.
UNSETTLED, WON, REPLAYED = 0, 1, 2
