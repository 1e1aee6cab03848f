"""Exact probabilities under sequential consistency, against each kind of scheduler (docs/checking.md)."""
