"""How a region lies in a heat map, on a page or in a plot."""

from shmcons.registers.layout import Region

_MOST_ROWS = 48  # of a region that is far taller than it is wide


def rows_and_columns(region: Region) -> tuple[int, int]:
    """A row for each value of the first index, such as a phase, unless that makes a thin column."""
    rows = region.shape[0] if len(region.shape) > 1 else 1
    columns = region.size // rows
    return (1, region.size) if rows > max(_MOST_ROWS, 4 * columns) else (rows, columns)


def is_square(region: Region) -> bool:
    """Whether it is best drawn with square cells, as a grid."""
    return len(region.shape) == 2 and region.shape[0] == region.shape[1] > 1
