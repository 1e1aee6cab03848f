"""What programs hold: Consensus, Agreement and Monitor."""
