"""`odds`: an event's exact probability, and schedulers that play the worst and the best case."""
