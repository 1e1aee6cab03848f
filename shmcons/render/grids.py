"""How a region lies in a heat map, on a page or in a plot."""

from shmcons.registers.layout import Region

_MOST_ROWS = 64  # of a region that is not about square
_WIDE = 256


def rows_and_columns(region: Region) -> tuple[int, int]:
    """A row for each value of the first index, such as a phase, unless that makes a thin column."""
    rows = region.shape[0] if len(region.shape) > 1 else 1
    for length in region.shape[1:-1]:  # a very wide row is split by the next index too
        if region.size // rows <= _WIDE or rows * length > _MOST_ROWS:
            break
        rows *= length
    columns = region.size // rows
    return (1, region.size) if rows > max(_MOST_ROWS, 4 * columns) else (rows, columns)


def is_square(region: Region) -> bool:
    """Whether it is best drawn with square cells, as a grid."""
    return len(region.shape) == 2 and region.shape[0] == region.shape[1] > 1
