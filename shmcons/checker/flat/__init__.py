"""The compiled part of a search. It knows only small integers, and asks Python for what it has not met."""
