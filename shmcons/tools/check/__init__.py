"""`check`: runs the exhaustive searches, and gives their verdicts."""
