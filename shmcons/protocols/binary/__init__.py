"""Consensus on a bit."""
