"""The protocols for a bit, for values and for timeliness. They touch nothing but a port."""

HOLDS_ALGORITHMS = True  # so its lines are shown as an algorithm's (algorithms/places.py)
