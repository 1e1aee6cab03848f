"""Exhaustive search over the runs of a few small programs (docs/checking.md)."""
