"""The format of a trace entry: (time, address, is a store) in one word, in real and simulated runs."""

ADDRESS_SHIFT = 1
TIME_SHIFT = 25
TIME_LIMIT = 1 << 38  # 274 s in nanoseconds
ADDRESS_MASK = (1 << TIME_SHIFT - ADDRESS_SHIFT) - 1
