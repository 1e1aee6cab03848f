"""How a region's registers are laid out in rows and columns, for a heat map on a page or in a plot."""

import math

_MOST_ROWS = 64  # of a region that is not about square
_WIDE = 256


def rows_and_columns(shape: tuple[int, ...]) -> tuple[int, int]:
    """A row for each value of the first index, such as a phase, unless that makes a thin column."""
    size, rows = math.prod(shape), shape[0] if len(shape) > 1 else 1
    for length in shape[1:-1]:  # a very wide row is split by the next index too
        if size // rows <= _WIDE or rows * length > _MOST_ROWS:
            break
        rows *= length
    columns = size // rows
    return (1, size) if rows > max(_MOST_ROWS, 4 * columns) else (rows, columns)


def is_square(shape: tuple[int, ...]) -> bool:
    """Whether it is best drawn with square cells, as a grid."""
    return len(shape) == 2 and shape[0] == shape[1] > 1
