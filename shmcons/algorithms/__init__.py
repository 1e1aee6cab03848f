"""What every driver runs: an algorithm, its port, and the judges of what it did."""
