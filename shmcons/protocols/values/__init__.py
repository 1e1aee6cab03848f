"""Agreement on values, from loads and stores.

reduction   one decision on any bytes, from consensus on seat numbers
outcomes    the registers that say what it decided
cell/       a value that changes: one consensus for each version
"""
