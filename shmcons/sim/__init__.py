"""Schedulers that we control: the simulator, its replay files and the exhaustive explorer."""
