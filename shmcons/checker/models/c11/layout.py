"""The rows and columns of the table of small integers that holds one state of C11's memory.

A *message* is a store that some thread may still load. A *rank* is a place in the one order of all `seq_cst`
accesses and fences. A *view* says what happens before some point. The rows are, from the top:

    RECORDS   which records of accesses are still open to a data race
    threads   each one's own view; then what each one's next acquire fence adds; then what each released last
    ranks     in order; each has the latest messages that it or an earlier rank has pinned down
    messages  by location, and then in that location's modification order; each has the view that it carries

A cell names a message or a rank by its row, and 0 names the oldest that is left. So later is greater, two
views join by taking maxima, and one renumbering serves every column.
"""

RECORDS, FIRST_THREAD = 0, 1

# Columns of plain numbers. A thread's location is that of its latest access, or 0 after a fence.
LOCATION, WORD, IS_GLUED, HAS_ENDED = 0, 1, 2, 3
# The rest name rows. These four are ranks that belong to a message or a thread. machine.py explains them.
FIRST_REFERENCE = 4
ACCESS_BOUND, READ_AFTER, WRITTEN_AFTER, CAUSE = 4, 5, 6, 7
# From here on a row is a view. Each location adds columns of its own.
FIRST_OF_VIEW = 8
FENCED, PASSED, FENCE_BOUND = 8, 9, 10
FIXED_COLUMNS = 11

NOTHING = -1  # in place of a word
WRITES, IS_PLAIN = 1, 2  # the bits of an access's kind; two conflict if together they have both
