"""Where the registers of a few regions lie. It is Region.address_at, for compiled code to call."""

from collections.abc import Sequence

from shmcons.protocols.binary.gossip.tuning import MAX_TIERS
from shmcons.registers.layout import Region


class Addresses:
    """The regions have the same rounds, and so the same `step` from one register of a round to the next."""

    def __init__(self, regions: Sequence[Region]) -> None:
        unused = [0] * (MAX_TIERS - len(regions))
        self.starts = [region.start for region in regions] + unused
        self.rows = [region.row for region in regions] + unused
        self.step = regions[0].step if regions else 1

    def at(self, region: int, offset: int) -> int:
        row, step = self.rows[region], self.step
        if offset < row:  # nearly every run ends in the first round, which needs no division
            return self.starts[region] + offset * step
        round = offset // row
        return self.starts[region] + (round // step * row + offset % row) * step + round % step
