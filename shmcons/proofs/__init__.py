"""What `shmcons check` explores: small casts of processes that call the production classes."""

HOLDS_ALGORITHMS = True  # so its lines are shown as an algorithm's (algorithms/places.py)
