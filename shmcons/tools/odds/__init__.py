"""`odds`: an event's exact probability, and a scheduler that plays the worst case."""
