"""`attack`: a search for the schedule that hurts a protocol most."""
