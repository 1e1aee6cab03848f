"""A run as one HTML page that needs no server and no network (docs/simulator.md)."""
