"""Experiments on groups of monitors, real and simulated."""
