"""Real processes: the launcher, its workers, their faults and the CPU hogs."""
