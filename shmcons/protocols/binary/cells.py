"""What registers hold and stages return. All-zero memory is the initial state, so 0 always means empty."""

EMPTY = 0
ZERO = 1  # a cell holds bit b as ZERO + b
ONE = 2

BIAS = 1 << 25  # a cell holds a signed sum s as BIAS + s

# Results of a stage, other than the decided bits 0 and 1.
UNDECIDED = 2
OVER_BUDGET = 3
