"""The wiring of a butterfly (Fig. 2), in mixed radix so that its width can follow n.

Write a cell's index with one digit per level. Its predecessors at level k are the cells of level k - 1
that differ from it in digit k alone, so one path joins each input to each output.
"""

import math

_MAX_LEVELS = 32  # the length of the C arrays in the sidecar


def radices(cells: int, radix: int) -> list[int]:
    """A butterfly's fan-in at each level: all near `radix`, with a product of `cells` or a little more."""
    depth = max(1, round(math.log(cells, radix)))
    while True:
        fan_ins = [max(2, int(cells ** (1 / depth)))] * depth
        while math.prod(fan_ins) < cells:
            fan_ins[fan_ins.index(min(fan_ins))] += 1
        if round(math.log(math.prod(fan_ins), radix)) <= depth:  # so that the product gives the same list
            return fan_ins
        depth += 1


class Butterfly:
    def __init__(self, cells: int, radix: int) -> None:
        fan_ins = radices(cells, radix)
        self.depth = len(fan_ins)
        self.width = math.prod(fan_ins)
        padded = [1, *fan_ins] + [1] * (_MAX_LEVELS - 1 - self.depth)
        self.fan_in = padded
        self.stride = [math.prod(padded[:level]) for level in range(_MAX_LEVELS)]

    def first_predecessor(self, level: int, cell: int) -> int:
        """The others follow it, `stride[level]` apart."""
        return cell - cell // self.stride[level] % self.fan_in[level] * self.stride[level]
