"""What the commands do, with their reports as data."""
