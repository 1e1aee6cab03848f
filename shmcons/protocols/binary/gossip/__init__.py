"""Gossip: rounds of a conciliator and an adopt-commit object, each spread over about n registers."""
