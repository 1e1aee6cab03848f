"""What happened in a run, real or simulated: its safety and its contention."""
