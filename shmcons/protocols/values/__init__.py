"""Agreement on values."""

HOLDS_ALGORITHMS = True  # so its lines are shown as an algorithm's (algorithms/places.py)
