"""What happened in a run, real or simulated: its steps, its safety, its contention and its replay file."""
