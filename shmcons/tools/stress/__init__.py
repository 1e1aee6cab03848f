"""`stress`: many real runs of protocols and handles, under load and faults."""
