"""A binary tree of Peterson locks that are never released, each on a cache line of its own.

Places are numbered as in a heap: seat s starts at place `leaves` + s, places 2m and 2m + 1 are the two sides
of match m, and its winner moves up to place m. Match 1 is the final.

A match has at most one winner, provided that each side is played at most once. A seat's successor could play
it again, so a caller that finds its own flag set does not play. A match between two callers that both keep
moving always has a winner, which is why it is no splitter.
"""

from shmcons.protocols.binary.cells import EMPTY, damaged
from shmcons.protocols.binary.roles import MATCHES
from shmcons.protocols.binary.tournament.words import (
    FLAG,
    REPLAYED,
    RESULT,
    SET,
    TURN,
    UNSETTLED,
    VALUE,
    WAITS,
    WON,
)
from shmcons.registers.layout import LINE_WORDS, Layout
from shmcons.registers.port import Port


class Matches:
    def __init__(self, procs: int, layout: Layout, values: int) -> None:
        self.leaves, self.values = max(procs, 2), values
        self.start = layout.add("MATCH", self.leaves, LINE_WORDS, stage="matches", role=MATCHES).start

    def enter(self, port: Port, place: int) -> int:
        words, side = self.start + LINE_WORDS * (place >> 1), place & 1
        result = self.result(port, words)
        if result != EMPTY:
            return result
        if port.load(words + FLAG + side) != EMPTY:
            return REPLAYED
        port.store(words + FLAG + side, SET)
        port.store(words + TURN, WAITS + side)
        port.fence()  # our flag and turn before the load of the other flag; mutant match-no-fence
        return WON if port.load(words + FLAG + 1 - side) == EMPTY else UNSETTLED

    def try_again(self, port: Port, place: int) -> int:
        """For a caller whose match is UNSETTLED. No flag is ever cleared, so only the turn can let it win."""
        words, side = self.start + LINE_WORDS * (place >> 1), place & 1
        return WON if port.load(words + TURN) != WAITS + side else self.result(port, words)

    def post(self, port: Port, match: int, value: int) -> int:
        """Leave a value for the other side, whether it waits there or comes later."""
        port.store(self.start + LINE_WORDS * match + RESULT, VALUE + value)
        return 0

    def result(self, port: Port, words: int) -> int:
        word = port.load(words + RESULT)
        if word != EMPTY and not VALUE <= word < VALUE + self.values:
            raise damaged("MATCH")
        return word
