"""The simulator, and the schedulers that choose its steps."""
