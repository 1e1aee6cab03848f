"""`sweep`: many runs into a table that can be resumed, and its plots."""
